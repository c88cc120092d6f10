package system

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"tendril/internal/disk"
	"tendril/nodeproto"
	"tendril/sensors"
)

type deviceInfo struct {
	DeviceName      string `json:"deviceName"`
	ModelIdentifier string `json:"modelIdentifier,omitempty"`
	SystemName      string `json:"systemName"`
	SystemVersion   string `json:"systemVersion,omitempty"`
	AppVersion      string `json:"appVersion,omitempty"`
	Locale          string `json:"locale,omitempty"`
	Arch            string `json:"arch"`
	CPUs            int    `json:"cpus"`
}

// identity holds what cannot change while the node runs. It is found on first use.
var identity = sync.OnceValue(func() deviceInfo {
	id := platform()
	id.Arch, id.CPUs = runtime.GOARCH, runtime.NumCPU()
	id.Locale, _, _ = strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LANG")), ".")
	if build, ok := debug.ReadBuildInfo(); ok {
		id.AppVersion = build.Main.Version
	}
	return id
})

func info(context.Context, nodeproto.NoArgs, sensors.Request) (sensors.Reply, error) {
	id := identity()
	id.DeviceName, _ = os.Hostname()
	return sensors.Reply{Data: id}, nil
}

// capacity is an amount of memory or storage.
type capacity struct {
	TotalBytes uint64 `json:"totalBytes"`
	FreeBytes  uint64 `json:"freeBytes"`
	UsedBytes  uint64 `json:"usedBytes"`
}

func capacityOf(total, free uint64) (capacity, bool) {
	return capacity{total, free, total - free}, total > 0 && free <= total
}

func storage(path string) (capacity, bool) {
	space, _ := disk.Usage(path) // a failure leaves it zero, which is no capacity
	return capacityOf(space.Total, space.Free)
}

// status leaves out what this system cannot tell.
func status(context.Context, nodeproto.NoArgs, sensors.Request) (sensors.Reply, error) {
	data := map[string]any{}
	if up, ok := uptime(); ok {
		data["uptimeSeconds"] = int64(up.Seconds())
	}
	if averages, ok := load(); ok {
		data["load"] = averages
	}
	if amount, ok := memory(); ok {
		data["memory"] = amount
	}
	if amount, ok := storage("/"); ok {
		data["storage"] = amount
	}
	return sensors.Reply{Data: data}, nil
}
