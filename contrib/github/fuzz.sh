#!/usr/bin/env bash
# The action's review or nightly run. It writes the job summary, and leaves the artifact's files in
# result/ and a nightly run's corpus in corpus/.
# Exit status: 0 nothing new, 1 a new bug or a regression, 2 it could not run.
set -euo pipefail
trap 'exit 2' ERR

result=$RUNNER_TEMP/classad-diff/result
corpus=$RUNNER_TEMP/classad-diff/corpus
rm -rf "$result"
mkdir -p "$result" "$corpus"

status=0
if [ -n "$BASE" ]; then
  classad-diff review --base="$BASE" --head="$ENGINE" --reference="$AGAINST" \
    ${DURATION:+"--time=$DURATION"} ${SEED:+"--seed=$SEED"} \
    --markdown="$result/summary.md" --sarif="$result/review.sarif" || status=$?
else
  mv "$corpus" "$result/corpus"
  classad-diff nightly --left="$ENGINE" --right="$AGAINST" --time="${DURATION:-30m}" \
    --ledger="$LEDGER" --fail-on="$FAIL_ON" ${SEED:+"--seed=$SEED"} --out="$result" || status=$?
  mv "$result/corpus" "$corpus"
  if [ -d "$LEDGER" ]; then cp -R -- "$LEDGER/." "$result/findings"; fi
fi
if [ ! -e "$result/summary.md" ]; then
  printf '# classad-diff could not run\n\nThe log of this step has the cause.\n' >"$result/summary.md"
  status=2
fi
# A signal or a panic gives another number.
[ "$status" -le 2 ] || status=2

cat "$result/summary.md" >>"$GITHUB_STEP_SUMMARY"
echo "status=$status" >>"$GITHUB_OUTPUT"
exit "$status"
