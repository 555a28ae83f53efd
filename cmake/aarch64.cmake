# Cross-builds for 64-bit Arm Linux on Debian, once scripts/arm-libraries has filled `libraries` in the
# build folder. Libraries that are only headers are the host's.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(triple aarch64-linux-gnu)
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_CXX_COMPILER ${triple}-g++)

set(root ${CMAKE_BINARY_DIR}/libraries)
set(CMAKE_FIND_ROOT_PATH ${root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(LLVM_DIR ${root}/usr/lib/llvm-19/lib/cmake/llvm CACHE PATH "")
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
set(loaded ${root}/usr/lib/${triple}:${root}/lib/${triple})
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${loaded})

# The processor has NEON and nothing wider. qemu's default one signs every pointer, slowly.
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-aarch64 -cpu neoverse-n1 -L /usr/${triple} -E LD_LIBRARY_PATH=${loaded})

# The program, as a command that the host can run.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
file(WRITE ${CMAKE_BINARY_DIR}/emulated "#!/bin/sh\nexec '${emulator}' '${CMAKE_BINARY_DIR}/mixwell' \"$@\"\n")
file(CHMOD ${CMAKE_BINARY_DIR}/emulated PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
