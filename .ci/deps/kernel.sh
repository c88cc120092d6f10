#!/usr/bin/env bash
# Debian's kernel and its modules, unpacked for internal/vmtest to boot in QEMU,
# and gpio-sim, which Debian does not build. None of it is installed: the
# machine's own boot files are left alone.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian qemu-system-x86 kmod make gcc xz-utils libelf1

kernel=$PEERS/kernel
PATH=$PATH:/usr/sbin

download() { apt-get -o APT::Sandbox::User="$(id -un)" download -qq "$@"; }

# needs PACKAGE PATTERN lists the dependencies whose names match.
needs() { apt-cache depends "$1" | awk -v pattern="$2" '$1 == "Depends:" && $2 ~ pattern { print $2 }'; }

unpack_kernel() {
	local package release
	rm -rf "$kernel"
	mkdir -p "$kernel"
	cd "$kernel"
	package=$(needs linux-image-amd64 ^linux-image)
	download "$package"
	dpkg-deb -x ./*.deb .
	rm ./*.deb

	# Newer releases keep the modules under /usr.
	[ -e lib ] || ln -s usr/lib lib
	release=${package#linux-image-}
	ln -s "boot/vmlinuz-$release" vmlinuz
	ln -s "lib/modules/$release" modules
}

build_gpio_sim() {
	local release=$1 work=$kernel/build series headers deb
	series=$(cut -d. -f1,2 <<<"$release")
	headers=linux-headers-$release
	rm -rf "$work"
	mkdir -p "$work/module"
	cd "$work"
	# shellcheck disable=SC2046 # a word for each package
	download "$headers" $(needs "$headers" '^linux-(headers|kbuild)') \
		"linux-source-$series=$(apt-cache show "$headers" | awk '$1 == "Version:" && !seen++ { print $2 }')"
	for deb in ./*.deb; do dpkg-deb -x "$deb" .; done

	# Only three files are needed. Once tar has them it quits, which breaks the pipe.
	{ xz -dc -T0 "usr/src/linux-source-$series.tar.xz" || true; } |
		tar -x -C module --occurrence --strip-components=3 \
			"linux-source-$series"/{drivers/gpio/{gpio-sim.c,gpiolib.h},kernel/irq/irq_sim.c}

	# The kernel lacks irq_sim too, so it joins the module, where irq_to_desc is out of reach.
	cd module
	mv gpio-sim.c sim.c
	sed -i 's/irq_to_desc(\([a-z_]*\))/irq_data_to_desc(irq_get_irq_data(\1))/' irq_sim.c
	printf 'obj-m := gpio-sim.o\ngpio-sim-y := sim.o irq_sim.o\n' >Kbuild
	sed -i "s| /usr/src/| $work/usr/src/|" "$work/usr/src/$headers/Makefile"
	make -s -j2 -C "$work/usr/src/$headers" M="$PWD" CC=gcc modules
	strip --strip-debug -o "$kernel/modules/gpio-sim.ko" gpio-sim.ko
	cd "$kernel"
	rm -rf "$work"
}

[ -e "$kernel/.complete" ] && [ -e "$kernel/modules/gpio-sim.ko" ] && exit 0

as_root apt-get -o DPkg::Lock::Timeout=300 update -qq
unpack_kernel
release=$(basename "$(readlink "$kernel/modules")")
build_gpio_sim "$release"
depmod -b "$kernel" "$release"
touch "$kernel/.complete"
