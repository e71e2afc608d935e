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

mkdir "$folder" "$folder"/{shards,logs}
kit=$folder/kit
"$here/../kit.sh" "$program" "$kit"
mkdir "$kit"/{findings,corpus}
# A first run has no ledger or corpus yet, but one named on the command line must exist.
if [ $# -ge 2 ] || [ -d "$ledger" ]; then cp -a "$ledger/." "$kit/findings"; fi
if [ $# -ge 3 ] || [ -d "$corpus" ]; then cp -a "$corpus/." "$kit/corpus"; fi

tar -czf "$folder/kit.tar.gz" -C "$folder" kit
rm -r "$kit"
cp "$here"/{nightly.dag,shard.sub,shard.sh,merge.sub,merge.sh} "$folder"
echo "Ready: run condor_submit_dag nightly.dag in $folder"
