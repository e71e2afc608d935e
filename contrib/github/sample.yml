on: { schedule: [cron: "17 1 * * *"], workflow_dispatch: {} }
permissions: { contents: read }
jobs:
  classad-diff:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: make adapter
      - uses: OWNER/classad-diff@v0.1.0
        with: { engine: "exec:./adapter", time: 1h }
