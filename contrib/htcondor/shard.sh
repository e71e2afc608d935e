#!/usr/bin/env bash
# shard.sh SEED TIME CORES: one shard, in a folder that holds kit.tar.gz. It leaves shard.tar.gz.
set -euo pipefail

tar -xzf kit.tar.gz
mkdir nightly
mv kit/findings findings
mv kit/corpus nightly/corpus
export CLASSAD_DIFF_CACHE=$PWD/kit/cache
if [ -d kit/build ]; then export CLASSAD_PREFIX=$PWD/kit/build; fi
if [ -d kit/zoneinfo ]; then export TZDIR=$PWD/kit/zoneinfo; fi
# Whatever the status, the findings go back. merge.sh gives the verdict.
kit/classad-diff nightly --seed "$1" --time "$2" --jobs "$3" || echo "exit status $?" >&2
tar -czf shard.tar.gz findings nightly
