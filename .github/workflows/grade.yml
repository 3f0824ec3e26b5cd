# Grades on the course's GPU machine, and commits the results. No pull request starts it: only what was merged runs here.
name: Grade

on:
  push:
  workflow_dispatch:
    inputs:
      retime:
        description: Time everyone again
        type: boolean
        default: false

permissions:
  contents: write

env:
  # Where pip gets the runner, such as the URL or the path of its wheel. Of several, the first that works is used.
  # Keep it the same in both workflows, and change it to upgrade.
  INSTALL: .

jobs:
  grade:
    if: github.ref_name == github.event.repository.default_branch && github.ref_type == 'branch'
    runs-on: [self-hosted, linux]
    # A waiting run gives way to a newer one of its group, and a retiming must not.
    concurrency: grade-${{ github.event_name }}
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v7
        with:
          # The branch as it is now, with the results of the run before. `grade` refuses a shallow clone.
          ref: ${{ github.ref }}
          fetch-depth: 0
          # Keeps the note by which a retiming resumes.
          clean: false
          # The workflow's own token cannot push to a protected branch, and a deploy key can. With no such secret, the token serves.
          ssh-key: ${{ secrets.DEPLOY_KEY }}

      - name: Install the runner
        run: |
          read -ra sources <<<"${INSTALL:?set INSTALL in this workflow to the URL of the wheel of the runner}"
          python3 -m venv ~/runner-tool
          for source in "${sources[@]}"; do
            if ~/runner-tool/bin/pip install --force-reinstall --no-deps "$source"; then exit 0; fi
            echo "::warning::pip could not install the runner from $source"
          done
          exit 1

      - name: Grade
        env:
          RETIME: ${{ inputs.retime && 'yes' || '' }}
        run: ~/runner-tool/bin/runner grade --device gpu ${RETIME:+"--retime"}

      # Also after a failure, since what was finished is in the ledger.
      - name: Commit the results
        if: always()
        run: |
          git add --all
          if git diff --cached --quiet; then exit 0; fi
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          # A push with a deploy key would otherwise start this workflow again.
          git commit --message "Record the results [skip ci]"
          for _ in 1 2 3 4 5; do
            if git pull --rebase && git push; then exit 0; fi
            git rebase --abort || true
          done
          exit 1

      - name: Keep what could not be pushed
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: ledger
          path: "**/ledger/**/*.jsonl"
          if-no-files-found: ignore
