# Checks and summarises a pull request to the memory branch.
# Copy this to .github/workflows/gitmem.yml on your default branch, and set the repository variable
# GITMEM_SOURCE to what pip should install, such as git+https://<host>/gitmem.git@<commit>.
name: gitmem

# pull_request_target runs this file from the default branch, so a proposal cannot change its check.
on:
  pull_request_target:
    branches: [gitmem/main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # Only the default branch is checked out. The proposal is fetched, and read as data.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install gitmem
        env:
          GITMEM_SOURCE: ${{ vars.GITMEM_SOURCE }}
        run: pip install "${GITMEM_SOURCE:?set the repository variable GITMEM_SOURCE}"
      - name: Check the proposal
        env:
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          git fetch --no-tags origin \
            "+refs/heads/gitmem/main:refs/check/base" "+refs/pull/$NUMBER/head:refs/check/head"
          # Nothing that a proposal says may be taken for a workflow command.
          echo "::stop-commands::$(openssl rand -hex 16)"
          gitmem check --proposal --markdown refs/check/base..refs/check/head >> "$GITHUB_STEP_SUMMARY"
