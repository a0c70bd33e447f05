name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", models: ~/.cache/echo-notes }
          - { os: macos-latest, python: "3.13", models: ~/Library/Caches/echo-notes }
          - { os: windows-latest, python: "3.12", models: ~/AppData/Local/echo-notes/Cache }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: |
            ${{ matrix.models }}
            ~/.cache/huggingface
          key: models-${{ matrix.os }}-${{ hashFiles('constraints.txt') }}
          restore-keys: models-${{ matrix.os }}-
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: python scripts/test
