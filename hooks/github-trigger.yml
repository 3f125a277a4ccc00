# Starts the check of a pull request to the memory branch, and has no say in its result.
# Copy this to .github/workflows/gitmem-trigger.yml on gitmem/main. The check waits for this name.
name: gitmem proposal

on:
  pull_request:
    branches: [gitmem/main]

permissions: {}

jobs:
  trigger:
    runs-on: ubuntu-latest
    timeout-minutes: 1
    steps:
      - run: echo "The result will be in the status gitmem/check."
