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
  # The browser that report.html is tested in, and the libraries that it does not ask for itself.
  - firefox=157
  - geckodriver=0.37
  - selenium=4.51
  - gtk3=3.24
  - alsa-lib=1.2
  - dbus=1.16
  # Lint
  - clang-tools=22.1
  # For the headers that are built into clang, which clang-tidy needs.
  - clang-22=22.1
  - mypy=2.3
  - ruff=0.16
  - shellcheck=0.11
  - pip:
      # For the Python package. conda-forge's is older.
      - nanobind==3.1.*
      # A Cloud Storage that is not our own fake. conda-forge has none.
      - gcp-storage-emulator==2026.7.19
