cmake_minimum_required(VERSION 3.21)
project(canon VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Lock-free caches keyed by interned strings, for multithreaded executors")

option(CANON_BUILD_TF "Build libcanon-tf, which needs protobuf-c and FarmHash" ${PROJECT_IS_TOP_LEVEL})
option(CANON_BUILD_PROGRAMS "Build the commands, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(CANON_BUILD_TESTS "Build the tests, which need cmocka" ${PROJECT_IS_TOP_LEVEL})
option(CANON_WERROR "Treat warnings as errors" OFF)
option(CANON_DYNAMIC_TLS "Use the slower thread-local storage that musl's dlopen needs" OFF)
set(CANON_SANITIZE "" CACHE STRING "Sanitizers to build with: thread, or address,undefined")

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
    set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(lib)
if(CANON_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
