# Every tool and library that builds and tests layby. `make` installs them into .toolchain/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16
  - cmake=4.4
  - ninja=1.13
  - ccache=4
  - lld=22
  - pkg-config=0.29
  # The oldest glibc that the package runs on.
  - sysroot_linux-64=2.34
  - librdkafka=2.14
  - libboost-devel=1.91
  - libsqlite>=3.51.3,<4
  - openssl=3
  - spdlog=1.17
  - cli11=2.7
  - tomlplusplus=3.3
  - xxhash=0.8
  - prometheus-cpp=1.3
  - nodejs=26
  # rapidcheck is built against this release.
  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4
  - clang-tools=22
  - clang=22
  - shellcheck
