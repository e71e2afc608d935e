#!/usr/bin/env bash
# kit.sh PROGRAM NEW_FOLDER: gathers all that a classad-diff program needs to ask libclassad on a machine
# with no compiler, conda client or network. The packaged targets and the HTCondor jobs both run from it.
#
#   classad-diff   the program
#   cache/         for CLASSAD_DIFF_CACHE: the stock libclassad, and the compiled shim
#   build/         for CLASSAD_PREFIX, if that is set here: the install prefix of your own libclassad
#   zoneinfo/      for TZDIR
set -euo pipefail
shopt -s nullglob
program=$1 kit=$2

# copy_prefix FROM TO: the library, its headers, and those of the prefix's other libraries that it needs.
copy_prefix() {
  local from=$1/lib to=$2/lib file name
  mkdir -p "$to" "$2/include"
  cp -RL "$1/include/classad" "$2/include"
  for file in "$from"/libclassad*.so* "$from"/libcondor_utils*.so; do
    name=$(basename "$(realpath "$file")")
    cp "$file" "$to/$name"
    [ "$name" = "${file##*/}" ] || ln -s "$name" "$to/${file##*/}"
  done
  LD_LIBRARY_PATH=$from ldd "$to"/*.so* | awk '$2 == "=>" { print $1 }' | sort -u | while read -r name; do
    if [ -e "$from/$name" ] && [ ! -e "$to/$name" ]; then cp "$from/$name" "$to"; fi
  done
}

mkdir "$kit" "$kit/cache"
cp "$program" "$kit/classad-diff"
if [ -d "${TZDIR:=/usr/share/zoneinfo}" ]; then cp -RL "$TZDIR" "$kit/zoneinfo"; fi
release=$("$program" --version | sed 's/.*libclassad \(.*\))$/\1/')
if [ -n "${CLASSAD_PREFIX:-}" ]; then
  copy_prefix "$CLASSAD_PREFIX" "$kit/build"
  export CLASSAD_PREFIX=$kit/build
fi
# A build needs the stock library too, for second opinions.
stock=$("$program" engines install "$release" | sed -n 's/^[^ ]* *\(.*\) (the reference)$/\1/p')
copy_prefix "$stock" "$kit/cache/libclassad-$release"
touch "$kit/cache/libclassad-$release/.complete"
# Evaluating anything compiles the shim into the kit's cache.
for engine in libclassad "libclassad@$release"; do
  CLASSAD_DIFF_CACHE=$kit/cache "$kit/classad-diff" eval --engine "$engine" -e 1 >/dev/null
done
