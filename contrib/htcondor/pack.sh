#!/usr/bin/env bash
# Makes a folder to submit nightly.dag from. Its kit holds the classad-diff on PATH, libclassad
# and the compiled shim, so an execute node needs no compiler, conda client or network.
set -euo pipefail

if [ $# -lt 1 ] || [ $# -gt 3 ]; then
  echo "usage: pack.sh NEW_FOLDER [LEDGER [CORPUS]]   (defaults: findings, nightly/corpus)" >&2
  exit 2
fi
folder=$1 ledger=${2:-findings} corpus=${3:-nightly/corpus}
here=$(dirname "${BASH_SOURCE[0]}")
program=$(type -P classad-diff) || {
  echo "pack.sh: classad-diff is not on PATH" >&2
  exit 2
}
prefix=${CLASSAD_PREFIX:-$("$program" engines install | sed -n 's/^[^ ]* *\(.*\) (the reference)$/\1/p')}

mkdir "$folder" "$folder"/{shards,logs}
kit=$folder/kit
mkdir -p "$kit"/{findings,corpus,libclassad/lib,libclassad/include}
cp "$program" "$kit/classad-diff"
cp -a "$prefix"/lib/*.so* "$kit/libclassad/lib"
cp -a "$prefix/include/classad" "$kit/libclassad/include"
# A first run has no ledger or corpus yet, but one named on the command line must exist.
if [ $# -ge 2 ] || [ -d "$ledger" ]; then cp -a "$ledger/." "$kit/findings"; fi
if [ $# -ge 3 ] || [ -d "$corpus" ]; then cp -a "$corpus/." "$kit/corpus"; fi
# Evaluating anything compiles the shim into the kit's cache.
CLASSAD_PREFIX=$kit/libclassad CLASSAD_DIFF_CACHE=$kit/cache \
  "$kit/classad-diff" eval --engine libclassad -e 1 >/dev/null

tar -czf "$folder/kit.tar.gz" -C "$folder" kit
rm -r "$kit"
cp "$here"/{nightly.dag,shard.sub,shard.sh,merge.sub,merge.sh} "$folder"
echo "Ready: run condor_submit_dag nightly.dag in $folder"
