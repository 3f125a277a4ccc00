- id: gitmem
  name: gitmem policy check
  description: Refuse a push of the memory branch that breaks its policy.
  entry: gitmem check --hook pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
