#!/usr/bin/env bash
# Copies what the merge needs of shard number SHARD to upload/shard-SHARD. The folder is inside the
# artifact, because download-artifact makes none when only one artifact matches.
set -euo pipefail

mkdir -p "upload/shard-$SHARD"
for path in findings nightly/{night.json,logs,artifacts}; do
  if [ -e "$path" ]; then cp -R --parents "$path" "upload/shard-$SHARD"; fi
done
