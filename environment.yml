# Versions known to solve together and to link in one C++20 program.
name: quench
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - mlir=21.1.8
  - llvmdev=21.1.8  # FileCheck, not and split-file are in libexec/llvm
  - clangxx=21.1.8
  - clang-tools=21.1.8
  - lld=21.1.8
  - libstdcxx-devel_linux-64
  - libxml2-devel
  - zlib
  - zstd
  - fmt
  - dlpack
  - nanobind
  - numpy
  - lit
  - cmake
  - ninja
  - ccache
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
  - onnxruntime=1.26.0=*cpu
  - onnx
  - transformers
  - cuda-nvcc-tools
  - cuda-cudart-dev_linux-64  # cuda.h, against which the tests check our own declarations
  - nodejs>=22
  - sysroot_linux-aarch64=2.34
  - qemu-execve-aarch64
  - scikit-build-core
  - pip
  - distributed
