//go:build !lean

package netcam

import (
	"context"
	"errors"
	"net"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"

	"tendril/sensors/video/feed"
)

func rtspSource(a address) (feed.Source, error) {
	return func(ctx context.Context, sink feed.Sink) error {
		err := a.play(ctx, sink)
		if status, ok := errors.AsType[liberrors.ErrClientBadStatusCode](err); ok {
			return a.refused(int(status.Code))
		}
		return a.explain(err)
	}, nil
}

func (a address) play(ctx context.Context, sink feed.Sink) error {
	client := &gortsplib.Client{
		Scheme:      a.url.Scheme,
		Host:        a.url.Host,
		TLSConfig:   a.tls.Clone(),
		Protocol:    new(gortsplib.ProtocolTCP), // over UDP a keyframe is lost with any one of its packets
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		// Left unset, these print to the process's log. The receiver notices gaps by itself.
		OnPacketsLost: func(uint64) {},
		OnDecodeError: func(error) {},
	}
	if err := client.Start(); err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, client.Close)()

	session, _, err := client.Describe((*base.URL)(a.url).Clone())
	if err != nil {
		return err
	}
	video, err := findVideo(session)
	if err != nil {
		return err
	}
	if _, err := client.Setup(session.BaseURL, video.media, 0, 0); err != nil {
		return err
	}
	client.OnPacketRTP(video.media, video.format, video.receiver(sink.Send))
	if _, err := client.Play(nil); err != nil {
		return err
	}
	return client.Wait()
}
