#!/usr/bin/env bash
# Builds a C compiler for nios2-elf, with libgcc and no C library, from Debian 12's sources.
#
#   apt-get install binutils-source gcc-12-source build-essential bison flex xz-utils \
#       libgmp-dev libmpfr-dev libmpc-dev
#   tools/build-nios2-gcc.sh FOLDER [JOBS]
set -euo pipefail

if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    echo "usage: $0 FOLDER [JOBS]" >&2
    exit 2
fi
jobs=${2:-$(nproc)}

archive() {
    compgen -G "$2" | head -n 1 | grep . || {
        echo "error: $2 is missing; install Debian's $1" >&2
        exit 3
    }
}
binutils=$(archive binutils-source '/usr/src/binutils/binutils-*.tar.xz')
gcc=$(archive gcc-12-source '/usr/src/gcc-12/gcc-12*.tar.xz')

mkdir -p "$1"
prefix=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'echo "error: the build failed; what it made is in $scratch" >&2' ERR
# An unoptimised compiler builds far sooner, and writes the same code.
export PATH="$prefix/bin:$PATH" CFLAGS=-O0 CXXFLAGS=-O0

# Unpacks an archive, configures it, and enters its build folder.
prepare() {
    local name=$1 archive=$2
    shift 2
    mkdir "$scratch/$name" "$scratch/$name-build"
    tar -xf "$archive" -C "$scratch/$name" --strip-components=1
    cd "$scratch/$name-build"
    "../$name/configure" --target=nios2-elf --prefix="$prefix" --disable-nls --disable-werror "$@"
}

# Debian strips the manuals from both.
build() {
    make -j"$jobs" MAKEINFO=true "$@"
}

prepare binutils "$binutils" --disable-gdb --disable-gprof --disable-libctf --disable-plugins
build all-binutils all-gas all-ld
build install-binutils install-gas install-ld

prepare gcc "$gcc" --enable-languages=c --without-headers --with-newlib --without-isl \
    --disable-analyzer --disable-gcov --disable-lto --disable-multilib --disable-plugin \
    --disable-shared --disable-threads --enable-checking=no
build configure-gcc
# The stamp of a check of the manual against the sources.
touch gcc/s-tm-texi
build all-gcc
build all-target-libgcc CFLAGS_FOR_TARGET=-O2
# That stamp is now older than the program which makes it.
touch gcc/s-tm-texi
build install-gcc install-target-libgcc

cd /
rm -rf "$scratch"
echo "Installed $prefix/bin/nios2-elf-gcc"
