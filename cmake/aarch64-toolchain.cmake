# Cross-builds for aarch64 with Debian's compiler, against the libraries unpacked in $CANON_AARCH64_ROOT,
# and runs the tests under qemu-user. scripts/test-aarch64 prepares that folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(CMAKE_FIND_ROOT_PATH "$ENV{CANON_AARCH64_ROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu
    -E "GCONV_PATH=$ENV{CANON_AARCH64_ROOT}/usr/lib/aarch64-linux-gnu/gconv"
    -E "LD_LIBRARY_PATH=$ENV{CANON_AARCH64_ROOT}/usr/lib/aarch64-linux-gnu")
