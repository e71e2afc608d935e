name: classad-diff
description: Fuzz a ClassAd implementation against HTCondor's libclassad, and fail on a new bug.

inputs:
  engine:
    description: The engine under test, such as exec:./adapter
    required: true
  against:
    description: The engine to compare it with
    default: libclassad
  time:
    description: How long to run, such as 10m or 4h
    default: 30m
  ledger:
    description: The folder of the bugs that this repository knows of
    default: findings
  seed:
    description: The seed; random if empty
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
    - name: Fuzz
      id: fuzz
      shell: bash
      env:
        ENGINE: ${{ inputs.engine }}
        AGAINST: ${{ inputs.against }}
        DURATION: ${{ inputs.time }}
        LEDGER: ${{ inputs.ledger }}
        SEED: ${{ inputs.seed }}
      run: bash "$GITHUB_ACTION_PATH/contrib/github/fuzz.sh"
    - name: Upload the report and the ledger
      if: always() && steps.fuzz.outcome != 'skipped'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        overwrite: true
        path: ${{ runner.temp }}/classad-diff/result
