# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: mixwell
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  # On macOS the package uses conda-forge's libc++, which has what the system's lacks.
  script: >-
    CXXFLAGS="$CXXFLAGS -D_LIBCPP_DISABLE_AVAILABILITY"
    python -m pip install . --no-deps --no-build-isolation --verbose

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
  host:
    - python
    - pip
    - scikit-build-core >=1.0
    - nanobind >=3.1,<4
    - llvmdev 19.*
    - zstd-static
    - zlib
    - eigen 3.4.*
    - libboost-headers 1.82.*
    - fmt 9.1.*
    - cli11 2.3.*
    - rapidjson
    - xxhash
    - libutf8proc
    - expat
    - minizip
    - libiconv
  run:
    - python
    - numpy >=1.24
  # The engine holds what it needs of these.
  ignore_run_exports:
    from_package: [llvmdev, fmt, xxhash, zstd-static]

tests:
  - script: tests/install/tutorial "$PREFIX/bin/mixwell" "$PREFIX/bin/python"
    requirements:
      run: [librsvg]
    files:
      source: [tests/install/tutorial, docs/tutorial.md, examples/tutorial/]

about:
  summary: Draws from a Stan program, a formula or a Python function, and says whether to trust them
  license: Apache-2.0
  license_file: LICENSE
