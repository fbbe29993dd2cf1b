# What `./run test`, `lint` and `bench` need on top of environment.yml.
name: boxwright-dev
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The original needs 3.11.
  - python=3.11
  # Tests
  - pytest=9.1
  - numpy=2.4
  - pillow=12.3
  - pip
  # Lint
  - clang-tools=22.1
  # For the headers that are built into clang, which clang-tidy needs.
  - clang-22=22.1
  - mypy=2.3
  - ruff=0.16
  - shellcheck=0.11
  - pip:
      # A Cloud Storage that is not our own fake. conda-forge has none.
      - gcp-storage-emulator==2026.7.19
