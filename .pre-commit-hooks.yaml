- id: keylint
  name: keylint
  description: Find JAX PRNG key misuse
  entry: keylint --force-exclude --include-related
  language: python
  types_or: [python, pyi, jupyter]
  # keylint runs its own workers, and --fix must see all the files at once.
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
