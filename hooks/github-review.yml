# Shows what the project's memory says about a pull request to the code.
# Copy this to .github/workflows/gitmem-review.yml on your default branch, and fill in GITMEM_SOURCE.
name: gitmem review

on:
  pull_request:
    branches-ignore: ["gitmem/**"]

permissions:
  contents: read

env:
  # What pip should install, such as git+https://<host>/gitmem.git@<commit>.
  # It is written here because a fork's pull request may not get the repository's variables.
  GITMEM_SOURCE: ""
  GITMEM_NO_DAEMON: "1"

jobs:
  review:
    name: gitmem review
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install gitmem
        run: pip install "${GITMEM_SOURCE:?fill in GITMEM_SOURCE in this workflow}"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/gitmem/models
          key: gitmem-models
      # Only the base is checked out, so no file of the change can run, or hide lines from git.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Review the change
        run: |
          # For a fork's pull request too, origin is the repository that it goes to.
          memory=$(git ls-remote origin refs/heads/gitmem/main)
          if [ -z "$memory" ]; then
            echo "This project has no gitmem/main branch yet, so nothing was reviewed." |
              tee -a "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          git fetch --quiet --no-tags origin +refs/heads/gitmem/main:refs/remotes/origin/gitmem/main
          # This is GitHub's trial merge. Against its first parent it shows only the pull request.
          git fetch --quiet --no-tags --no-recurse-submodules --depth=2 origin "$GITHUB_SHA"
          # An error may quote a file's name. It is left to the second run, where it is no command.
          gitmem diff "$GITHUB_SHA" --format github 2> /dev/null || true
          echo "::stop-commands::$(openssl rand -hex 16)"
          gitmem diff "$GITHUB_SHA" --format markdown >> "$GITHUB_STEP_SUMMARY"
