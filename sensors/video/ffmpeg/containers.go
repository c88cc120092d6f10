package ffmpeg

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

// A bare stream of video shows where a frame ends only when the next begins,
// which would delay each by one. So frames go to ffmpeg as IVF and come back as
// AVI, the simplest containers that state a frame's length and take any codec.

var inputs = map[feed.Codec]struct{ tag, decoder string }{
	feed.MJPEG: {"MJPG", "mjpeg"},
	feed.YUYV:  {"YUY2", "rawvideo"},
	feed.RGBA:  {"RGBA", "rawvideo"},
	feed.H264:  {"H264", "h264"},
	feed.H265:  {"HEVC", "hevc"},
}

var errResized = nodeproto.Fail(nodeproto.CodeUnavailable, "the picture changed its size or format")

// input writes IVF, with time in milliseconds.
type input struct {
	to    io.Writer
	first feed.Frame
}

func newInput(to io.Writer, first feed.Frame) (input, error) {
	return input{to, first}, binary.Write(to, binary.LittleEndian, struct {
		Magic            [4]byte
		Version, Length  uint16
		Tag              [4]byte
		Width, Height    uint16
		PerSecond, Ticks uint32
		_                uint64
	}{
		Magic: [4]byte([]byte("DKIF")), Length: 32, Tag: [4]byte([]byte(inputs[first.Codec].tag)),
		Width: uint16(first.Width), Height: uint16(first.Height), PerSecond: 1000, Ticks: 1,
	})
}

func (in input) write(frame feed.Frame, ms int64) error {
	if frame.Codec != in.first.Codec || frame.Width != in.first.Width || frame.Height != in.first.Height {
		return errResized
	}
	data := unpadded(frame)
	header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), uint64(ms))
	if _, err := in.to.Write(header); err != nil {
		return err
	}
	_, err := in.to.Write(data)
	return err
}

// unpadded removes what a V4L2 driver may add to each row.
func unpadded(frame feed.Frame) []byte {
	row := 2 * frame.Width
	if frame.Codec != feed.YUYV || frame.Height == 0 || len(frame.Data)/frame.Height <= row {
		return frame.Data
	}
	packed := make([]byte, 0, row*frame.Height)
	for y := range frame.Height {
		packed = append(packed, frame.Data[y*(len(frame.Data)/frame.Height):][:row]...)
	}
	return packed
}

// readAVI passes on each frame, in a buffer that it uses again. A file that is
// cut short is no error here: ffmpeg's exit says why it was.
func readAVI(from io.Reader, send func([]byte)) (err error) {
	file := bufio.NewReader(from)
	var buffer []byte
	for err == nil {
		var chunk struct {
			ID   [4]byte
			Size uint32
		}
		switch err = binary.Read(file, binary.LittleEndian, &chunk); {
		case err != nil:
		case string(chunk.ID[:]) == "RIFF" || string(chunk.ID[:]) == "LIST":
			_, err = file.Discard(4) // its type; its members follow
		case chunk.Size > nodeproto.MaxLivePicture:
			return nodeproto.Fail(nodeproto.CodeTooLarge, "ffmpeg made a frame of %d bytes; the limit is %d", chunk.Size, nodeproto.MaxLivePicture)
		default:
			buffer = append(buffer[:0], make([]byte, chunk.Size+chunk.Size&1)...)
			if _, err = io.ReadFull(file, buffer); err == nil && chunk.Size > 0 && string(chunk.ID[:]) == "00dc" {
				send(buffer[:chunk.Size])
			}
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
