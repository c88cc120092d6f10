package system

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func platform() deviceInfo {
	var names unix.Utsname
	_ = unix.Uname(&names) // fails only for a bad pointer
	return deviceInfo{
		ModelIdentifier: cmp.Or(text("/proc/device-tree/model"), text("/sys/class/dmi/id/product_name")),
		SystemName:      "Linux",
		SystemVersion:   unix.ByteSliceToString(names.Release[:]),
	}
}

func uptime() (time.Duration, bool) {
	var up unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
	return time.Duration(up.Nano()), err == nil
}

func load() (averages [3]float64, ok bool) {
	_, err := fmt.Sscan(text("/proc/loadavg"), &averages[0], &averages[1], &averages[2])
	return averages, err == nil
}

// memory counts caches as free, since the kernel gives them up on demand.
func memory() (capacity, bool) {
	var total, free, available uint64
	_, err := fmt.Sscanf(text("/proc/meminfo"), "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB", &total, &free, &available)
	if err != nil {
		return capacity{}, false
	}
	return capacityOf(total<<10, available<<10)
}

func cpuTicks() (ticks, bool) {
	var user, nice, system, idle, wait, irq, soft, steal float64
	_, err := fmt.Sscanf(text("/proc/stat"), "cpu %f %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &wait, &irq, &soft, &steal)
	return ticks{idle: idle + wait, total: user + nice + system + idle + wait + irq + soft + steal}, err == nil
}

// text is the content of one of the kernel's files, or "" if it cannot be read.
func text(path string) string {
	content, _ := os.ReadFile(path)
	return strings.Trim(string(content), " \n\x00")
}
