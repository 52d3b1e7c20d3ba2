# Cross-builds for macOS with the `zig` on the path. $CANON_MACOS_PROCESSOR is aarch64 or x86_64.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR "$ENV{CANON_MACOS_PROCESSOR}")
set(CMAKE_C_COMPILER zig cc -target ${CMAKE_SYSTEM_PROCESSOR}-macos)
set(CMAKE_CXX_COMPILER NOTFOUND) # before it links any C++, zig spends minutes building libc++
set(CMAKE_C_ARCHIVE_CREATE "zig ar --format=darwin qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
set(CMAKE_INSTALL_NAME_TOOL install_name_tool) # CMake insists on a name, though only installing would run it
