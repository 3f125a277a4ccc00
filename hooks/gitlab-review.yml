# Shows what the project's memory says about a merge request to the code.
# Copy this to .gitlab/gitmem-review.yml, include it from .gitlab-ci.yml, and fill in GITMEM_SOURCE.
gitmem-review:
  image: python:3.12
  stage: test
  needs: []
  timeout: 10 minutes
  # The project's own before_script might run the code under review.
  inherit:
    default: [tags]
    variables: false
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_TARGET_BRANCH_NAME != "gitmem/main"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    # What pip should install, such as git+https://<host>/gitmem.git@<commit>.
    # It is written here because a fork's pipeline does not get the project's variables.
    GITMEM_SOURCE: ""
    GITMEM_NO_DAEMON: "1"
    GITMEM_MODEL_DIR: $CI_PROJECT_DIR/.gitmem-models
    GIT_STRATEGY: none
  cache:
    key: gitmem-models
    paths: [.gitmem-models]
    when: always
  script:
    - |
      report="$CI_PROJECT_DIR/gitmem-review.json" summary="$CI_PROJECT_DIR/gitmem-review.txt"
      rm -f "$report" "$summary"
      # GitLab shows a report only if the target branch has one to compare it with.
      echo "[]" > "$report"
      if [ -z "${CI_MERGE_REQUEST_IID:-}" ]; then exit 0; fi
    # The project's folder may still hold the files of an earlier job.
    - cd "$(mktemp -d)"
    - pip install --quiet "${GITMEM_SOURCE:?fill in GITMEM_SOURCE in this job}"
    - |
      git init --quiet
      # A fork's pipeline runs in the fork, and the memory must not come from there.
      git remote add origin "$CI_MERGE_REQUEST_PROJECT_URL.git"
      git config credential.helper '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      if [ -n "${CI_SERVER_TLS_CA_FILE:-}" ]; then git config http.sslCAInfo "$CI_SERVER_TLS_CA_FILE"; fi
      memory=$(git ls-remote origin refs/heads/gitmem/main)
      if [ -z "$memory" ]; then
        echo "This project has no gitmem/main branch yet, so nothing was reviewed." | tee "$summary"
        exit 0
      fi
      git fetch --quiet --no-tags origin +refs/heads/gitmem/main:refs/remotes/origin/gitmem/main
    - |
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      base=${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$head} # an empty merge request has none
      git fetch --quiet --no-tags --depth=1 "$CI_REPOSITORY_URL" "$base" "$head"
      # Only the base is checked out, so no file of the change can run, or hide lines from git.
      GIT_LFS_SKIP_SMUDGE=1 git checkout --quiet --detach "$base"
      # As one commit, the change needs none of the history between the two.
      change=$(git -c user.name=gitmem -c user.email=gitmem@localhost commit-tree -m Change -p "$base" "$head^{tree}")
    - |
      status=0
      gitmem diff "$change" --format markdown > "$summary" || status=$?
      cat "$summary"
      gitmem diff "$change" --format gitlab > "$report" || status=$?
      exit "$status"
  artifacts:
    when: always
    expose_as: gitmem review
    paths: [gitmem-review.txt]
    reports:
      codequality: gitmem-review.json
