name: boxwright
channels:
  - conda-forge
dependencies:
  # Tools
  - gxx=14
  - cmake>=3.25
  - ninja
  - ccache
  # Libraries
  - onednn=3.13
  - libhwy=1.4
  - libprotobuf
  - libjpeg-turbo
  - libpng
  - zlib
  - libcrc32c
  - cli11
  - fmt
  - indicators
  - nlohmann_json
  - libgd
  # Tests
  - gtest
  - gmock
  - rapidcheck
