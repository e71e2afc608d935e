#!/usr/bin/env bash
# The action's nightly run. It writes the job summary, and leaves the artifact's files in result/.
# Exit status: 0 nothing new, 1 a new bug or a regression, 2 it could not run.
set -euo pipefail
trap 'exit 2' ERR

result=$RUNNER_TEMP/classad-diff/result
rm -rf "$result"
mkdir -p "$result"

status=0
classad-diff nightly --left="$ENGINE" --right="$AGAINST" --time="$DURATION" --ledger="$LEDGER" \
  ${SEED:+"--seed=$SEED"} --out="$result" || status=$?
if [ ! -e "$result/summary.md" ]; then
  printf '# classad-diff could not run\n\nThe log of this step has the cause.\n' >"$result/summary.md"
  status=2
fi
# A signal or a panic gives another number.
[ "$status" -le 2 ] || status=2

cat "$result/summary.md" >>"$GITHUB_STEP_SUMMARY"
rm -rf "$result/corpus"
if [ -d "$LEDGER" ]; then cp -R -- "$LEDGER/." "$result/findings"; fi
echo "status=$status" >>"$GITHUB_OUTPUT"
exit "$status"
