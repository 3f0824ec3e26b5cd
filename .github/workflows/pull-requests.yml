# Checks each pull request on a hosted machine, with the emulator. It has no secrets, and can write nothing.
name: Pull requests

on:
  pull_request:
  # A pull request can read the default branch's caches, but cannot fill them.
  push:

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # Where pip gets the runner, such as the URL or the path of its wheel. Of several, the first that works is used.
  # Keep it the same in both workflows, and change it to upgrade.
  INSTALL: .

jobs:
  check:
    if: github.event_name == 'pull_request' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false

      - id: tools
        uses: actions/cache/restore@v6
        with:
          path: |
            ~/runner-tool
            ~/.cache/gpu-course-runner
          key: runner-${{ hashFiles('.github/workflows/pull-requests.yml', '.github/*.whl', 'Cargo.lock', 'runner/**') }}

      - name: Install the runner
        if: steps.tools.outputs.cache-hit != 'true'
        run: |
          read -ra sources <<<"${INSTALL:?set INSTALL in this workflow to the URL of the wheel of the runner}"
          python3 -m venv ~/runner-tool
          for source in "${sources[@]}"; do
            if ~/runner-tool/bin/pip install --force-reinstall --no-deps "$source"; then exit 0; fi
            echo "::warning::pip could not install the runner from $source"
          done
          exit 1

      - name: Install the CUDA toolkit
        if: steps.tools.outputs.cache-hit != 'true'
        run: cd "$RUNNER_TEMP" && ~/runner-tool/bin/runner doctor --install

      # Before any submission runs, and whatever its verdict.
      - if: steps.tools.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: |
            ~/runner-tool
            ~/.cache/gpu-course-runner
          key: ${{ steps.tools.outputs.cache-primary-key }}

      # After a change to the course, the latest cache is taken, and gets the packages that it lacks.
      - id: python
        uses: actions/cache/restore@v6
        with:
          path: ~/.cache/gpu-course-runner/python
          key: python-${{ hashFiles('.github/workflows/pull-requests.yml', '.github/*.whl', 'runner/**', '**/*.toml') }}
          restore-keys: python-

      # Only a push does this, since a pull request's course.toml is its author's. Pruning removes an older runner's Python.
      - name: Install the Python packages that the course promises
        if: github.event_name == 'push' && steps.python.outputs.cache-hit != 'true'
        run: ~/runner-tool/bin/runner cache prune && ~/runner-tool/bin/runner doctor --install

      - if: github.event_name == 'push' && steps.python.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: ~/.cache/gpu-course-runner/python
          key: ${{ steps.python.outputs.cache-primary-key }}

      - name: Check the pull request
        if: github.event_name == 'pull_request'
        env:
          BASE: origin/${{ github.base_ref }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
        run: ~/runner-tool/bin/runner pr --base "$BASE" --author "$AUTHOR" --device emulator --junit "$RUNNER_TEMP/junit.xml"

      - if: github.event_name == 'pull_request' && !cancelled()
        uses: actions/upload-artifact@v7
        with:
          name: junit
          path: ${{ runner.temp }}/junit.xml
          if-no-files-found: ignore
