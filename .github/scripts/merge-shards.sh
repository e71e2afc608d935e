#!/usr/bin/env bash
# Joins shards/* into result/, and writes the job summary. There must be SHARDS of them.
# Exit status: 0 nothing new, 1 a new bug or a regression, 2 a shard or a stage could not run.
set -euo pipefail
shopt -s nullglob
trap 'exit 2' ERR

# An artifact drops empty folders, and so does git, so any of the ledgers may be absent.
mkdir -p findings result
runs=(shards/*/nightly/night.json)
if [ ${#runs[@]} -lt "$SHARDS" ]; then
  printf '# Only %s of %s shards finished\n\nTheir jobs have the cause.\n\n' ${#runs[@]} "$SHARDS" |
    tee -a "$GITHUB_STEP_SUMMARY" >&2
fi

# A shard that did not finish may still have found bugs.
classad-diff ledger merge --ledger result/findings findings shards/*/findings
status=0
classad-diff report --ledger result/findings --since findings "${runs[@]/#/--night=}" \
  --html result/report.html --markdown result/summary.md || status=$?
if [ ${#runs[@]} = 0 ] && [ "$status" = 0 ]; then
  # "Nothing new" would be the verdict of no run at all.
  rm result/report.html result/summary.md
  exit 2
fi
cat result/summary.md >>"$GITHUB_STEP_SUMMARY"
[ ${#runs[@]} -ge "$SHARDS" ] || exit 2
exit "$status"
