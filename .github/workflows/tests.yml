name: tests

on:
  push:
    branches-ignore: ["gitmem/**"]
  pull_request:
    branches-ignore: ["gitmem/**"]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      GITMEM_MODEL_DIR: ${{ github.workspace }}/.models
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - uses: actions/cache@v4
        with:
          path: .models
          key: models-${{ runner.os }}
      - run: python -m pip install --constraint requirements-dev.txt --editable ".[dev]"
      - run: python -m mypy
      # First, since each system has its own shells, and one hook command has to serve them all.
      - run: python -m pytest --quiet tests/test_connect.py -k every_shell
      - run: python -m pytest --quiet --numprocesses auto
