- id: gitmem
  name: gitmem policy check
  description: Refuse a push of the memory branch that breaks its policy.
  entry: gitmem check --hook pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
- id: gitmem-guards
  name: gitmem guards
  description: Refuse a commit of code that one of the memory's guards forbids.
  entry: gitmem check --hook pre-commit
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
