package sessions

import (
	"io/fs"

	"tendril/internal/jsonl"
	"tendril/nodeproto"
)

// Sent lists the files that came with the messages in every transcript, archived ones too.
func (s *Store) Sent() (files []nodeproto.Blob, err error) {
	const longest = 1 << 30 // of a transcript's end that is read
	err = s.eachFile(func(path string, _ fs.FileInfo, _ bool) error {
		return jsonl.Read(path, longest, func(e Entry) {
			if e.Type == User {
				files = append(files, e.Media...)
			}
		})
	})
	return files, err
}
