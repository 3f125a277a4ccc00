# Checks and summarises a pull request to the memory branch, and sets its status gitmem/check.
# Copy this to .github/workflows/gitmem.yml on your default branch, and set the repository variable
# GITMEM_SOURCE to what pip should install, such as git+https://<host>/gitmem.git@<commit>.
# It also needs github-trigger.yml on gitmem/main.
name: gitmem

# workflow_run runs this file from the default branch, so a proposal cannot change its check.
# Public repositories block pull_request_target, which would do the same, by default.
on:
  workflow_run:
    workflows: [gitmem proposal]
    types: [completed]

permissions: {}

env:
  # GitHub fills this in. Nothing else is taken from the run that the proposal could have changed.
  PROPOSAL: ${{ github.event.workflow_run.head_sha }}
  GITMEM_NO_DAEMON: "1"

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install gitmem
        env:
          GITMEM_SOURCE: ${{ vars.GITMEM_SOURCE }}
        run: pip install "${GITMEM_SOURCE:?set the repository variable GITMEM_SOURCE}"
      # Only the default branch is checked out. The proposal is fetched, and read as data.
      - uses: actions/checkout@v5
      - name: Check the proposal
        run: |
          git fetch --quiet --no-tags --no-recurse-submodules origin \
            +refs/heads/gitmem/main:refs/check/base "+$PROPOSAL:refs/check/head"
          # Nothing that a proposal says may be taken for a workflow command.
          echo "::stop-commands::$(openssl rand -hex 16)"
          gitmem check --proposal --markdown refs/check/base..refs/check/head >> "$GITHUB_STEP_SUMMARY"

  # GitHub does not show a workflow_run on the pull request. The job that may write reads no proposal.
  report:
    needs: check
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      statuses: write
    steps:
      - name: Set the status
        env:
          RESULT: ${{ needs.check.result }}
          TOKEN: ${{ github.token }}
        run: |
          if [ "$RESULT" = success ]; then state=success; else state=failure; fi
          page="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          curl --fail --silent --show-error --retry 3 --output /dev/null \
            --header "Authorization: Bearer $TOKEN" --header "Content-Type: application/json" \
            --data "{\"context\": \"gitmem/check\", \"state\": \"$state\", \"target_url\": \"$page\"}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/statuses/$PROPOSAL"
