# rattler-build build --recipe conda/recipe.yaml
package:
  name: boxwright
  version: 0.1.0

source:
  path: ..

build:
  script: |
    cmake -S . -B build -G Ninja $CMAKE_ARGS -DBOXWRIGHT_TESTS=OFF
    cmake --build build --parallel "$CPU_COUNT" --target boxwright boxwright_api
    cmake --install build --prefix "$PREFIX"
    cmake -S python -B build/python -G Ninja $CMAKE_ARGS -DPython_EXECUTABLE="$PYTHON"
    cmake --build build/python
    cmake --install build/python --prefix "$SP_DIR"

requirements:
  build:
    - gcc_linux-64 16.2.*
    - gxx_linux-64 16.2.*
    - sysroot_linux-64 2.28.*
    - cmake 4.4.*
    - ninja
  # As in environment.yml.
  host:
    - python 3.11.*
    - nanobind
    - libhwy 1.4.*
    - libprotobuf 6.33.*
    - libjpeg-turbo 3.2.*
    - libpng 1.6.*
    - zlib 1.3.*
    - snappy 1.2.*
    - libcrc32c 1.1.*
    - cli11 2.7.*
    - fmt 12.1.*
    - indicators 2.3.*
    - nlohmann_json 3.12.*
    - libgd 2.3.*
    - libcurl 8.23.*
    - pugixml 1.15.*
    - yaml-cpp 0.8.*
    - flatbuffers 25.12.*
    - libgoogle-cloud-storage-devel 3.3.*
    - libabseil
    - openssl
    - re2
  run:
    - python
    - __glibc >=2.28

tests:
  - script:
      - boxwright --version
      - python -c "import boxwright"

about:
  summary: Trains object detectors on your own photos, quickly and on a CPU
  license: Apache-2.0
  license_file: LICENSE
