# Builds the wheels for a tag such as v1.2.3, tries each on its own processor, and attaches them to the tag's release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        include:
          - { architecture: x86_64, machine: ubuntu-24.04 }
          - { architecture: aarch64, machine: ubuntu-24.04-arm }
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - run: .ci/build-wheels ${{ matrix.architecture }}

      - name: Install the wheel
        run: |
          python3 -m venv ~/runner-tool
          ~/runner-tool/bin/pip install target/wheels/*.whl

      # The workflows that `runner init` writes look for a version's wheel under this tag.
      - name: Compare the tag with the version
        run: test "$(~/runner-tool/bin/runner --version)" = "runner ${GITHUB_REF_NAME#v}"

      - name: Check a kernel on the emulator
        run: ~/runner-tool/bin/runner check vector_add --student REF

      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.architecture }}
          path: target/wheels/*.whl
          if-no-files-found: error

  release:
    needs: wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v7

      - name: Attach the wheels
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" --clobber wheel-*/*.whl
          else
            gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md says what has changed." wheel-*/*.whl
          fi
