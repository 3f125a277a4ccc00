# Checks and summarises a merge request to the memory branch.
# Copy this to .gitlab/gitmem-check.yml on your default branch, and fill in GITMEM_SOURCE.
# It also needs gitlab-entry.yml.
gitmem-check:
  image: python:3.12
  timeout: 10 minutes
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "gitmem/main"
  variables:
    # What pip should install, such as git+https://<host>/gitmem.git@<commit>.
    GITMEM_SOURCE: ""
    GITMEM_NO_DAEMON: "1"
    GIT_STRATEGY: none
  script:
    # The project's folder may still hold the files of an earlier job.
    - summary="$CI_PROJECT_DIR/gitmem-check.txt"
    - rm -f "$summary"
    - cd "$(mktemp -d)"
    - pip install --quiet "${GITMEM_SOURCE:?fill in GITMEM_SOURCE in this job}"
    - |
      git init --quiet
      # A fork's pipeline runs in the fork, and the memory must not come from there.
      git remote add origin "$CI_MERGE_REQUEST_PROJECT_URL.git"
      git config credential.helper '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      if [ -n "${CI_SERVER_TLS_CA_FILE:-}" ]; then git config http.sslCAInfo "$CI_SERVER_TLS_CA_FILE"; fi
      # Only the default branch is checked out. The proposal is fetched, and read as data.
      git fetch --quiet --no-tags --depth=1 origin HEAD
      GIT_LFS_SKIP_SMUDGE=1 git checkout --quiet --detach FETCH_HEAD
      git fetch --quiet --no-tags origin +refs/heads/gitmem/main:refs/check/base
      git fetch --quiet --no-tags "$CI_REPOSITORY_URL" "+${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}:refs/check/head"
    - |
      status=0
      gitmem check --proposal --markdown refs/check/base..refs/check/head > "$summary" || status=$?
      cat "$summary"
      exit "$status"
  artifacts:
    when: always
    expose_as: gitmem check
    paths: [gitmem-check.txt]
