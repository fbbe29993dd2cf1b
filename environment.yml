# What `./run build` needs. The tools for tests and lint are in environment-dev.yml.
name: boxwright
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - gxx=16.2
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Libraries. google-cloud-cpp's headers come no newer than 3.3, which holds back protobuf and so LibTorch,
  # which holds back fmt.
  - libhwy=1.4
  - libprotobuf=6.33
  - libjpeg-turbo=3.2
  - libpng=1.6
  - zlib=1.3
  - snappy=1.2
  - libcrc32c=1.1
  - cli11=2.7
  - fmt=12.1
  - indicators=2.3
  - nlohmann_json=3.12
  - libgd=2.3
  - libcurl=8.23
  - pugixml=1.15
  - yaml-cpp=0.8
  - flatbuffers=25.12
  - libgoogle-cloud-storage-devel=3.3
  # Tests
  # rapidcheck holds it back.
  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4
