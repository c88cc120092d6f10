package disk

import "golang.org/x/sys/windows"

func measure(path string) (space Space, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &space.Free, &space.Total, nil)
	}
	return space, err
}
