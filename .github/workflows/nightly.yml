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
        # The merge counts them: keep SHARDS below in step.
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/classad-diff
            ~/.cargo/bin/cargo-fuzz
          key: tools-${{ hashFiles('dev') }}
      - uses: actions/cache/restore@v5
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
        # Status 1 means new bugs or regressions, which the merge job reports. A failed set-up is 2.
        run: ./dev nightly --time "$TIME" --seed "$SEED" || [ $? = 1 ]
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Collect
        if: always()
        env:
          SHARD: ${{ matrix.shard }}
        run: .github/scripts/collect-shard.sh
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          overwrite: true
          path: upload

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: cargo install --locked --path .
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards
      - name: Merge and report
        env:
          SHARDS: "3"
        run: .github/scripts/merge-shards.sh
      - name: Say that a shard failed
        if: ${{ !cancelled() && needs.shard.result != 'success' }}
        run: printf '\n**A shard failed.** Its job has the cause.\n' >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          overwrite: true
          path: result
