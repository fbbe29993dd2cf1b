# LibTorch with CUDA. It shares a process with the libraries of environment.yml, so those that both
# need are pinned alike.
name: boxwright-torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.10=cuda*_mkl*
  - libprotobuf=6.33
  - fmt=12.1
