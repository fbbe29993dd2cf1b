name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          path: boxwright
      # Other people's files, which the tests need beside the project. Name their repository in this variable.
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.SHARED_REPOSITORY }}
          path: shared
      - uses: mamba-org/setup-micromamba@v2
      # The tests of several workers make network namespaces.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: boxwright/.ci/run
