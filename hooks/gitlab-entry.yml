# Chooses a pipeline's configuration, so that a proposal to the memory cannot bring its own.
# Copy this to .gitlab/gitmem-entry.yml on your default branch, and set the project's CI/CD
# configuration file to .gitlab/gitmem-entry.yml@<group>/<project>. That form is read from the
# default branch, and so is the local file below.
include:
  - local: .gitlab/gitmem-check.yml
    rules:
      - if: &is_memory $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "gitmem/main" || $CI_COMMIT_BRANCH =~ /^gitmem\//
  # Every other pipeline has the configuration of its own commit, as before.
  - project: $CI_PROJECT_PATH
    ref: $CI_COMMIT_SHA
    file: .gitlab-ci.yml
    rules:
      - if: *is_memory
        when: never
      - when: always
