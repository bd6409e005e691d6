name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - ./dev platforms
          - ./dev races
          - ./dev sim --seeds 1..2000
          - ./dev fuzz --seconds 60
    steps:
      - name: Install what the next two steps need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run
        env:
          COMMAND: ${{ matrix.command }}
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          bash -c "$COMMAND"

  # These two have never been run; see docs/installing.md.
  native:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: MSVC, runner: windows-2022 }
          - { name: macOS, runner: macos-15 }
    defaults:
      run:
        shell: bash
    env:
      VCPKG_ROOT: ${{ github.workspace }}/.deps/vcpkg
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: microsoft/vcpkg
          path: .deps/vcpkg
          # The manifest's baseline is a commit in this history.
          fetch-depth: 0
      - run: cmake --preset vcpkg
      - run: cmake --build build/vcpkg --config Release --parallel 3
      - run: ctest --test-dir build/vcpkg --build-config Release --output-on-failure --no-tests=error
