# GitHub runs these checks on each change. They need no key: the tests replay recorded replies.
name: Check the agents

on: [push, pull_request]

permissions:
  contents: read

env:
__SOURCE__

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    defaults:
      run:
        working-directory: __FOLDER__
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install agentrun
        id: install
        run: |
          # Only from an address: the package of that name on the package index is someone else's.
          case "$AGENTRUN_SOURCE" in
            git+*://*) python -m pip install "$AGENTRUN_SOURCE" ;;
            *)
              echo "::error::Open .github/workflows/agentrun.yml and fill in AGENTRUN_SOURCE with git+ and the address of agentrun's repository."
              exit 1
              ;;
          esac
      - name: Say what the pull request changes
        if: github.event_name == 'pull_request'
        # GitHub checks out the pull request as if it were merged, so HEAD^ is the branch that it goes into.
        run: agentrun diff HEAD^ --markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Look for mistakes in the files
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: agentrun validate
      - name: Run the tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: agentrun test
