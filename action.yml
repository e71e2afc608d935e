name: classad-diff
description: Review a change to a ClassAd implementation, or fuzz it against HTCondor's libclassad.

inputs:
  engine:
    description: The engine under test, such as exec:./adapter
    required: true
  base:
    description: The engine before the change. With this the action is a review, and otherwise a nightly run
    default: ""
  against:
    description: The engine that has the right answers
    default: libclassad
  time:
    description: How long to run, such as 10m or 4h. If empty, a nightly run takes 30m and a review 100,000 programs
    default: ""
  fail-on:
    description: What fails a nightly run, new or regression
    default: new
  ledger:
    description: The folder of the bugs that this repository knows of
    default: findings
  seed:
    description: The seed. If empty, that of a nightly run is random
    default: ""
  artifact:
    description: The name of the artifact that gets the report and the ledger
    default: classad-diff

outputs:
  status:
    description: 0 for nothing new, 1 for a new bug or a regression, 2 if it could not run
    value: ${{ steps.fuzz.outputs.status || '2' }}

# Inputs reach the scripts as environment variables, so that none is read as shell code.
runs:
  using: composite
  steps:
    - name: Get classad-diff
      id: install
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/contrib/github/install.sh"
    - name: Get a conda client
      if: steps.install.outputs.conda == 'missing'
      uses: mamba-org/setup-micromamba@v3
      with:
        micromamba-binary-path: ${{ runner.temp }}/classad-diff/bin/micromamba
        init-shell: none
    - name: Restore the corpus
      if: inputs.base == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/classad-diff/corpus
        key: classad-diff-${{ inputs.artifact }}-corpus-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: classad-diff-${{ inputs.artifact }}-corpus-
    - name: Fuzz
      id: fuzz
      shell: bash
      env:
        ENGINE: ${{ inputs.engine }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        AGAINST: ${{ inputs.against }}
        DURATION: ${{ inputs.time }}
        LEDGER: ${{ inputs.ledger }}
        SEED: ${{ inputs.seed }}
      run: bash "$GITHUB_ACTION_PATH/contrib/github/fuzz.sh"
    - name: Save the corpus
      if: always() && inputs.base == '' && steps.fuzz.outcome != 'skipped'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/classad-diff/corpus
        key: classad-diff-${{ inputs.artifact }}-corpus-${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload the report and the ledger
      if: always() && steps.fuzz.outcome != 'skipped'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        overwrite: true
        path: ${{ runner.temp }}/classad-diff/result
