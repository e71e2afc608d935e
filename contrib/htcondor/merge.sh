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
  if tar -xzf "$archive" -C "$shard"; then
    cp -a "$shard/nightly/corpus/." result/corpus
  else
    # A transfer broke off. That shard counts as missing, and the others are still merged.
    rm -r "$shard"
  fi
done
runs=(shards/*/nightly/night.json)

kit/classad-diff ledger merge --ledger result/findings kit/findings shards/*/findings
status=0
kit/classad-diff report --ledger result/findings --since kit/findings "${runs[@]/#/--night=}" \
  --html result/report.html --markdown result/summary.md || status=$?
if [ ${#runs[@]} -lt "$1" ]; then
  summary=$(cat result/summary.md)
  if [ ${#runs[@]} = 0 ] && [ "$status" = 0 ]; then
    # "Nothing new" would be the verdict of no run at all.
    summary=
    rm result/report.html
  fi
  printf '# Only %s of %s shards finished\n\nlogs/ has the cause.\n\n' ${#runs[@]} "$1" |
    tee result/summary.md >&2
  echo "$summary" >>result/summary.md
  exit 2
fi
exit "$status"
