name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard runs
        default: 4h

permissions:
  contents: read

concurrency: nightly

defaults:
  run:
    shell: bash

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/classad-diff
            ~/.cargo/bin/cargo-fuzz
          key: tools-${{ hashFiles('dev') }}
      - uses: actions/cache/restore@v4
        with:
          path: nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-${{ matrix.shard }}-
      - name: Fuzz
        # Short of the job's own limit, so that what was found is still uploaded.
        timeout-minutes: 340
        env:
          TIME: ${{ inputs.time || '4h' }}
          SEED: ${{ github.run_number }}${{ matrix.shard }}
        # Status 1 means new bugs or regressions, which the merge job reports.
        run: ./dev nightly --time "$TIME" --seed "$SEED" || [ $? = 1 ]
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          overwrite: true
          path: |
            findings
            nightly/night.json
            nightly/logs
            nightly/artifacts

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path .
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge and report
        run: |
          shopt -s nullglob
          runs=(shards/*/nightly/night.json)
          classad-diff ledger merge --ledger result/findings findings shards/*/findings
          status=0
          classad-diff report --ledger result/findings --since findings "${runs[@]/#/--night=}" \
            --html result/report.html --markdown result/summary.md || status=$?
          cat result/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - name: Say that shards are missing
        if: ${{ !cancelled() && needs.shard.result != 'success' }}
        run: printf '\n**A shard did not finish.** Its job has the cause.\n' >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          overwrite: true
          path: result
