# Builds and tests the wheels, the archives and the sdist. A tag such as v1.2.3 also publishes them.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.runner }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        # The last of these serves every later version too.
        python: ["3.10", "3.11", "3.12"]
    env:
      PYTHON_VERSION: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install librsvg, for PNG figures
        run: |
          if [[ $RUNNER_OS == macOS ]]; then
            brew install librsvg
          else
            scripts/install-packages librsvg2-2 debootstrap debian-archive-keyring
          fi
      - name: Build
        run: scripts/build-wheel "$PYTHON_VERSION"
      - name: Test the wheel
        run: tests/install/with-pip python dist/*.whl pandas polars pytest xarray zarr
      - name: Test the archive
        run: |
          tar -C "$RUNNER_TEMP" -xf dist/mixwell-*-*.tar.gz
          tests/install/tutorial "$RUNNER_TEMP"/mixwell-*/bin/mixwell
      - name: Test both in Debian 11
        if: runner.os == 'Linux' && matrix.python == '3.12'
        run: sudo env PATH="$PATH" tests/install/in-debian bullseye dist/*.whl dist/mixwell-*-*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist/*.whl
      - if: matrix.python == '3.12'
        uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: dist/mixwell-*-*.tar.gz
      - if: matrix.python == '3.12' && matrix.runner == 'ubuntu-24.04'
        uses: actions/upload-artifact@v4
        with:
          name: wheel-sdist
          path: |
            dist/*.tar.gz
            !dist/mixwell-*-*.tar.gz

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: {pattern: wheel-*, path: dist, merge-multiple: true}
      - uses: actions/download-artifact@v5
        with: {pattern: archive-*, path: archives, merge-multiple: true}
      - name: Check that the tag is the version
        run: test -f "dist/mixwell-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: pypa/gh-action-pypi-publish@release/v1
      - name: Attach the archives to a release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes archives/*
