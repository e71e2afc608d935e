name: Pull request

on: pull_request

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/classad-diff
            ~/.cargo/bin/cargo-fuzz
          key: test-tools-${{ hashFiles('dev', 'adapters/requirements.txt') }}
      - run: ./dev lint
      - run: ./dev test
      - name: Fuzz for two minutes
        run: |
          status=0
          cargo run --release --locked -- nightly --time 2m --seed 1 || status=$?
          cat nightly/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: report
          overwrite: true
          path: |
            findings
            nightly/report.html

  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - name: Build the base
        # Outside the checkout, whose workspace and .cargo/ would otherwise apply to it.
        run: mv base "$RUNNER_TEMP/base" && cd "$RUNNER_TEMP/base" && cargo build --release --locked
      - uses: ./
        with:
          base: exec:${{ runner.temp }}/base/target/release/classad-diff serve
          engine: rust
          artifact: review
