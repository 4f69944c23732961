#!/bin/bash
# Remakes this folder: boots an arm64 Linux kernel in QEMU and crashes programs of the live suite in it.
# Needs what scripts/live-tests.sh installs, and: apt-get install qemu-system-arm debian-installer-12-netboot-arm64 cpio
set -euo pipefail
here=$(dirname "$(realpath "$0")")
images=/usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/root/{lib,src}
cd "$scratch/root"
zcat $images/initrd.gz | cpio --extract --make-directories --quiet bin/busybox
cp /usr/aarch64-linux-gnu/lib/{ld-linux-aarch64.so.1,libc.so.6} lib/

cd src
cp "$here"/../../tests/live/programs/* .
flags="-g -w -mbranch-protection=standard -ffile-prefix-map=$PWD=/src"
gcc="aarch64-linux-gnu-gcc $flags"
$gcc -shared -fPIC part.c -o libpart.so
$gcc app.c -o app -L. -lpart -Wl,-rpath,/src
$gcc stacks.c bare.c -o stacks
clang-22 --target=aarch64-linux-gnu $flags -O2 -c checks.cpp
$gcc traps.c checks.o -o traps

cd ..
cat > init <<'INIT'
#!/bin/busybox sh
cd /src
ulimit -c unlimited
crash() { name=$1; shift; /bin/busybox env -i "$@"; /bin/busybox mv core $name.core; }
crash app ./app
crash trap ./traps verbose abort
crash handler ./stacks handler-later
echo BEGIN; /bin/busybox tar c *.core | /bin/busybox base64; echo END
/bin/busybox poweroff -f
INIT
chmod +x init
find . | cpio --create --format newc --quiet > ../initrd
qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on -m 512 -display none -nic none -no-reboot \
    -serial file:../console -kernel $images/linux -initrd ../initrd -append 'quiet panic=-1'
tr -d '\r' < ../console | sed '1,/^BEGIN$/d; /^END$/,$d' | base64 --decode | tar x

for file in *.core src/{app,libpart.so,stacks,traps} lib/*; do
    zstd -19 --quiet --stdout "$file" > "$here/${file##*/}.zst"
done
