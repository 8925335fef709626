# This workflow passes actionlint, but it has never been run. .ci/run is the check that we rely on.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    name: Every check on Linux
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm
      options: --privileged --init # The tests of the sandbox and the cluster create namespaces.
    steps:
      - uses: actions/checkout@v7
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  tests:
    name: Tests on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # Many of the referee's other tests use /proc, signals or the sandbox.
        include:
          - os: macos-15
            tests: tests/sdk tests/referee/schedule tests/referee/stats
          - os: windows-2025
            tests: -m "long or not slow" tests/sdk/rules tests/sdk/bots tests/referee/schedule tests/windows
    steps:
      - run: git config --global core.autocrlf false # The tests compare files byte for byte.
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v10.0.1
        with:
          python-version: "3.12"
      - run: uv run --group dev pytest -n 2 ${{ matrix.tests }}

  wheels:
    name: Compiled wheels on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uvx "cibuildwheel>=3.2,<4" --output-dir wheelhouse # See pyproject.toml.
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  pure:
    name: Source and a pure wheel for every other system
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v10.0.1
      - run: uv build
        env:
          UPCARD_PURE: "1"
      - uses: actions/upload-artifact@v7
        with:
          name: source-and-pure-wheel
          path: dist/*
          if-no-files-found: error
