package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the kernel's own limit on the symbolic links in one path.
const maxLinks = 40

// paths are absolute, clean, and lead through no symbolic link.
type paths []string

// cover reports whether path is one of p or lies inside one.
func (p paths) cover(path string) bool {
	return slices.ContainsFunc(p, func(dir string) bool { return within(path, dir) })
}

// inside returns those of p that are dir or lie in it.
func (p paths) inside(dir string) paths {
	return slices.DeleteFunc(slices.Clone(p), func(path string) bool { return !within(path, dir) })
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolve follows path as the kernel would, and carries on through parts that
// do not exist yet. It returns where the path ends and the links on the way.
func resolve(base, path string) (target string, links paths) {
	if !filepath.IsAbs(path) {
		path = base + "/" + path
	}
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		links = append(links, next)
		rest = append(strings.Split(to, "/"), rest...)
		if filepath.IsAbs(to) {
			target = "/"
		}
	}
	return target, links
}

// protected returns the targets of listed, and the links that lead to them:
// whoever could replace one of those would choose what the path means.
func protected(base string, listed []string) (all paths) {
	for _, path := range listed {
		target, links := resolve(base, path)
		all = append(append(all, links...), target)
	}
	return all
}

// opened returns the targets of listed, but none that is reached through a link
// inside another of them, which an earlier program could have planted.
func opened(base string, listed []string) (trusted paths) {
	targets, links := make(paths, len(listed)), make([]paths, len(listed))
	for i, path := range listed {
		targets[i], links[i] = resolve(base, path)
	}
	for i, target := range targets {
		if !slices.ContainsFunc(links[i], targets.cover) {
			trusted = append(trusted, target)
		}
	}
	return trusted
}
