package main

import (
	"context"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"tendril/internal/cli"
	"tendril/internal/disk"
	"tendril/nodeproto"
)

func (a *app) file() *cobra.Command {
	return &cobra.Command{
		Use: "file SHA256 FILE", Short: "Save a picture or other file that the hub holds", Args: cobra.ExactArgs(2),
		RunE: func(c *cobra.Command, args []string) error { return a.save(c.Context(), args[0], args[1]) },
	}
}

// attach uploads the arguments of the form @FILE, and puts their handles in their place.
func (a *app) attach(ctx context.Context, args nodeproto.Args) (err error) {
	for key, value := range args {
		switch path, marked := strings.CutPrefix(value.(string), "@"); {
		case !marked:
		case strings.HasPrefix(path, "@"):
			args[key] = path
		default:
			if args[key], err = a.upload(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) upload(ctx context.Context, path string) (nodeproto.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return nodeproto.Blob{}, err
	}
	defer file.Close()
	return a.hub.Upload(ctx, file, mime.TypeByExtension(filepath.Ext(path)))
}

// save leaves either the whole file at path or nothing new.
func (a *app) save(ctx context.Context, sha256, path string) error {
	data, err := a.hub.Download(ctx, sha256)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o644) // a pipe or a device cannot be replaced
	}
	return disk.WriteFile(path, data, 0o644)
}

func (a *app) saveIn(ctx context.Context, dir, name string, file nodeproto.Blob) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return a.save(ctx, file.SHA256, filepath.Join(dir, name+file.Extension()))
}

func noteFile(file nodeproto.Blob) {
	cli.Notef("[%.40s, %d KiB; save it with: tendril file %s file%s]", file.Type, (file.Size+1023)/1024, file.SHA256, file.Extension())
}
