#!/usr/bin/env bash
# merge.sh SHARDS: joins shards/*.tar.gz into result/, in a folder that holds kit.tar.gz.
# Exit status: 0 nothing new, 1 a new bug or a regression, 2 a shard or a stage could not run.
set -euo pipefail
shopt -s nullglob
trap 'exit 2' ERR

mkdir -p result/corpus
tar -xzf kit.tar.gz kit/classad-diff kit/findings
for archive in shards/*.tar.gz; do
  shard=${archive%.tar.gz}
  mkdir "$shard"
  tar -xzf "$archive" -C "$shard"
  cp -a "$shard/nightly/corpus/." result/corpus
done
runs=(shards/*/nightly/night.json)

kit/classad-diff ledger merge --ledger result/findings kit/findings shards/*/findings
status=0
kit/classad-diff report --ledger result/findings --since kit/findings "${runs[@]/#/--night=}" \
  --html result/report.html --markdown result/summary.md || status=$?
if [ ${#runs[@]} -lt "$1" ]; then
  printf '\nOnly %s of %s shards finished; see logs/.\n' ${#runs[@]} "$1" | tee -a result/summary.md >&2
  exit 2
fi
exit "$status"
