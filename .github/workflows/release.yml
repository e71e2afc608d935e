name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build
        env:
          # The bundled PCRE2, so that answers do not depend on the user's.
          PCRE2_SYS_STATIC: "1"
        run: cargo build --release --locked
      - name: Try the binary
        run: target/release/classad-diff conformance run
      - name: Pack
        env:
          TAG: ${{ github.ref_name }}
        run: .github/scripts/pack-release.sh
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.ref_name }}
        run: gh release create "$TAG" --verify-tag --generate-notes classad-diff-*-linux.tar.gz
