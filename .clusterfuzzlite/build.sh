#!/usr/bin/env bash
set -euo pipefail
# The image's flags would put a sanitizer and libc++ into the worker and the shim, which must be ordinary
# builds. cargo-fuzz gives the targets their own.
unset RUSTFLAGS CC CXX CFLAGS CXXFLAGS
exec ./dev package "$OUT"
