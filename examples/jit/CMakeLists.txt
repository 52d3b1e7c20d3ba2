# This folder also builds on its own, against an installed canon: cmake -S examples/jit -B DIR
cmake_minimum_required(VERSION 3.21)
project(jit LANGUAGES C)

if(NOT TARGET canon::store)
    find_package(canon 1.0 REQUIRED COMPONENTS store)
endif()

add_executable(jit main.c compiler.c)
target_compile_definitions(jit PRIVATE _GNU_SOURCE)
target_link_libraries(jit PRIVATE canon::store ${CMAKE_DL_LIBS})
