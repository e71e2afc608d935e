#!/usr/bin/env bash
# The action's first step: puts classad-diff on the later steps' PATH. That is the binary of the
# release REF of REPOSITORY if there is one that runs here, or else a build of the action's source.
set -euo pipefail
trap 'exit 2' ERR

root=$RUNNER_TEMP/classad-diff
mkdir -p "$root/bin"

download() {
  local archive
  archive=classad-diff-$(uname -m)-linux.tar.gz
  [[ $REF = v[0-9]* ]] &&
    gh release download "$REF" --repo "$REPOSITORY" --pattern "$archive" --dir "$root" --clobber &&
    tar -xzf "$root/$archive" -C "$root/bin" classad-diff &&
    "$root/bin/classad-diff" --version
}

if ! download; then
  echo "No released binary of '$REF' runs here, so building one, which takes minutes." >&2
  PCRE2_SYS_STATIC=1 cargo install --locked --force --path "$GITHUB_ACTION_PATH" --root "$root"
fi
echo "$root/bin" >>"$GITHUB_PATH"

if ! { type -P micromamba || type -P mamba || type -P conda; } >/dev/null; then
  echo conda=missing >>"$GITHUB_OUTPUT"
fi
