python: ["3.12"]
c_compiler_version:
  - if: osx
    then: "20"
    else: "14"
cxx_compiler_version:
  - if: osx
    then: "20"
    else: "14"
c_stdlib:
  - if: osx
    then: macosx_deployment_target
    else: sysroot
c_stdlib_version:
  - if: osx
    then: "11.0"
    else: "2.28"
