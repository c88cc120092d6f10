#!/usr/bin/env bash
# Debian's kernel and its modules, unpacked for internal/vmtest to boot in QEMU.
# It is not installed: the machine's own boot files are left alone.
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"

debian qemu-system-x86 kmod

kernel=$PEERS/kernel
[ -e "$kernel/.complete" ] && exit 0

rm -rf "$kernel"
mkdir -p "$kernel"
cd "$kernel"
as_root apt-get -o DPkg::Lock::Timeout=300 update -qq
package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
apt-get -o APT::Sandbox::User="$(id -un)" download -qq "$package"
dpkg-deb -x ./*.deb .
rm ./*.deb

# Newer releases keep the modules under /usr.
[ -e lib ] || ln -s usr/lib lib
release=${package#linux-image-}
PATH=$PATH:/usr/sbin depmod -b . "$release"
ln -s "boot/vmlinuz-$release" vmlinuz
ln -s "lib/modules/$release" modules
touch .complete
