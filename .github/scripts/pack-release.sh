#!/usr/bin/env bash
# Packs the built binary as the archive that the action downloads for the tag TAG.
set -euo pipefail

read -r _ version _ < <(target/release/classad-diff --version)
if [ "v$version" != "$TAG" ]; then
  echo "The tag is $TAG, but the version in Cargo.toml is $version." >&2
  exit 2
fi
tar -czf "classad-diff-$(uname -m)-linux.tar.gz" LICENSE -C target/release classad-diff
