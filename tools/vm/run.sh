#!/bin/sh
# Runs the sandbox's tests and the server's unit under cgroup v2 and systemd, in a virtual machine
# that is put together from Debian packages. It needs an x86-64 Debian host, and no KVM.
set -eu
cd "$(dirname "$0")/../.."
. tools/install.sh
PATH=$PATH:/usr/sbin
need qemu-system-x86_64 qemu-system-x86
need mke2fs e2fsprogs

vm=$PWD/.cache/vm
root=$vm/root
if [ ! -e "$vm/unpacked" ]; then
	echo "Unpacking the virtual machine's system" >&2
	rm -rf "$vm"
	mkdir -p "$vm/archives/partial" "$root/usr/bin" "$root/usr/sbin" "$root/usr/lib" "$root/usr/lib64"
	for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$root/$dir"; done
	as_root apt-get update -qq
	# With no record of what is installed, apt fetches every dependency.
	apt-get install -qq -y --download-only --no-install-recommends -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" \
		-o Dir::State::status=/dev/null -o Dir::Cache="$vm" \
		base-files bubblewrap coreutils dash dbus dbus-user-session debianutils grep kmod mawk mount systemd util-linux >/dev/null
	(cd "$vm/archives" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" \
		"$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2; exit }')")
	for package in "$vm"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x -C "$root" --keep-directory-symlink --no-same-owner \
			--exclude=./lib/modules --exclude=./usr/lib/modules --exclude=./usr/share/doc --exclude=./usr/share/locale
	done
	dpkg-deb --fsys-tarfile "$vm"/archives/linux-image-*.deb | tar -x -C "$root" --wildcards --transform 's|.*/||' '*/overlay.ko*'
	ln -s mawk "$root/usr/bin/awk"
	touch "$vm/unpacked" "$root/etc/shells"
fi

cp -r tools/vm/guest/. "$root"
CGO_ENABLED=0 go test -c -o "$root/usr/bin/sandbox.test" ./internal/sandbox
CGO_ENABLED=0 go build -trimpath -o "$root/usr/bin/nightherd" ./cmd/nightherd
cp packaging/nightherd@.service "$root/etc/systemd/system"
rm -f "$vm/disk"
# In this user namespace the files are root's.
bwrap --unshare-user --uid 0 --gid 0 --dev-bind / / mke2fs -q -t ext4 -d "$root" "$vm/disk" 1G >/dev/null

timeout 30m qemu-system-x86_64 -accel tcg -smp 2 -m 2G -nic none -display none -serial stdio -no-reboot \
	-kernel "$root"/boot/vmlinuz-* -drive file="$vm/disk",format=raw,if=none,id=disk -device nvme,drive=disk,serial=disk \
	-append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet loglevel=1 panic=-1 init=/lib/systemd/systemd systemd.unit=tests.service systemd.firstboot=no systemd.mask=systemd-networkd-wait-online.service" \
	</dev/null | tee "$vm/console"
grep -q '^All passed' "$vm/console"
