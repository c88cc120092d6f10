package system

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32       = windows.NewLazySystemDLL("kernel32.dll")
	memoryStatus   = kernel32.NewProc("GlobalMemoryStatusEx")
	getSystemTimes = kernel32.NewProc("GetSystemTimes")
)

func platform() deviceInfo {
	v := windows.RtlGetVersion()
	return deviceInfo{SystemName: "Windows", SystemVersion: fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)}
}

func uptime() (time.Duration, bool) { return windows.DurationSinceBoot(), true }

// Windows keeps no load average.
func load() ([3]float64, bool) { return [3]float64{}, false }

func memory() (capacity, bool) {
	var status struct {
		size, _          uint32
		total, available uint64
		_                [5]uint64
	}
	status.size = uint32(unsafe.Sizeof(status))
	_, _, _ = memoryStatus.Call(uintptr(unsafe.Pointer(&status))) // a failure leaves the total zero
	return capacityOf(status.total, status.available)
}

func cpuTicks() (ticks, bool) {
	var idle, kernel, user uint64 // the kernel's time includes the idle time
	ok, _, _ := getSystemTimes.Call(uintptr(unsafe.Pointer(&idle)), uintptr(unsafe.Pointer(&kernel)), uintptr(unsafe.Pointer(&user)))
	return ticks{idle: float64(idle), total: float64(kernel + user)}, ok != 0
}
