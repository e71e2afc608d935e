on: pull_request
permissions: { contents: read }
jobs:
  classad-diff:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with: { ref: "${{ github.event.pull_request.base.sha }}", path: base }
      - run: make adapter && make -C base adapter
      - uses: OWNER/classad-diff@v0.1.0
        with: { base: "exec:base/adapter", engine: "exec:./adapter" }
