// Package folder is the farm's side of the disk: it gathers a suite with its files,
// saves a run's results and approves baselines, for the CLI and for an agent alike.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tendril/hub/farm/report"
	"tendril/hub/farm/runner"
	"tendril/hub/farm/suite"
	"tendril/internal/bom"
	"tendril/internal/config"
	"tendril/internal/disk"
	"tendril/internal/picture"
	"tendril/nodeproto"
)

// Disk is the files that its user may reach, and their way to and from the hub.
type Disk struct {
	Open func(path string) (*os.File, error)
	// Write also makes the folders above path.
	Write    func(path string, content []byte) error
	Upload   func(content io.Reader, mediaType string) (nodeproto.Blob, error)
	Download func(nodeproto.Blob) ([]byte, error)
}

func (d Disk) read(path string, limit int64) ([]byte, error) {
	file, err := d.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return disk.ReadAll(file, path, limit)
}

func baselines(suitePath string) string { return suite.Stem(suitePath) + ".baselines" }

func within(dir string, b report.Baseline) string { return filepath.Join(dir, b.Model, b.Name+".png") }

// beside finds a file that a suite names. The suite may have been written on Windows.
func beside(suitePath, name string) string {
	if name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/")); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(suitePath), name)
}

// Gather checks the suite at path and every file that it needs, and only then uploads them.
func (d Disk) Gather(path string, opts runner.Options) (runner.Request, error) {
	text, err := d.read(path, config.MaxSize)
	if err != nil {
		return runner.Request{}, err
	}
	s, err := suite.Parse(path, text, opts.Variables)
	if err != nil {
		return runner.Request{}, err
	}
	req := runner.Request{Options: opts, File: filepath.Base(path), Suite: bom.Decode(string(text))}
	if err := d.list(&req, path, s); err != nil {
		return req, err
	}
	for i, file := range req.Files {
		if req.Files[i].Content, err = d.upload(beside(path, file.Path)); err != nil {
			return req, err
		}
	}
	for i, baseline := range req.Baselines {
		if req.Baselines[i].Picture, err = d.upload(within(baselines(path), baseline)); err != nil {
			return req, err
		}
	}
	return req, nil
}

// list names in req the files and baselines of s, each once, having checked them.
func (d Disk) list(req *runner.Request, path string, s *suite.Suite) error {
	models, err := d.models(baselines(path))
	problems := []error{err}
	for _, step := range s.Steps() {
		if file := (runner.File{Path: step.File}); step.File != "" && !slices.Contains(req.Files, file) {
			check := d.checkPicture
			if step.Kind == suite.Install {
				check = d.checkApp
			}
			req.Files, problems = append(req.Files, file), append(problems, step.Wrap(check(beside(path, step.File))))
		}
		for _, model := range models {
			if b := (report.Baseline{Model: model, Name: step.Text}); step.Kind == suite.Compare && !slices.Contains(req.Baselines, b) {
				if err := d.checkPicture(within(baselines(path), b)); !errors.Is(err, fs.ErrNotExist) {
					req.Baselines, problems = append(req.Baselines, b), append(problems, step.Wrap(err))
				}
			}
		}
	}
	return errors.Join(problems...)
}

func (d Disk) models(dir string) (models []string, _ error) {
	folder, err := d.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			models = append(models, entry.Name())
		}
	}
	return models, err
}

func (d Disk) checkPicture(path string) error {
	content, err := d.read(path, picture.MaxBytes)
	if err != nil {
		return err
	} else if _, err := picture.Decode(content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (d Disk) checkApp(path string) error {
	file, err := d.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Size() == 0 || info.Size() > nodeproto.MaxBlob) {
		return fmt.Errorf("%s is not a file of 1 byte to %d MiB", path, nodeproto.MaxBlob>>20)
	}
	return err
}

func (d Disk) upload(path string) (nodeproto.Blob, error) {
	file, err := d.Open(path)
	if err != nil {
		return nodeproto.Blob{}, err
	}
	defer file.Close()
	return d.Upload(file, mime.TypeByExtension(filepath.Ext(path)))
}
