# This folder also builds on its own, against an installed canon: cmake -S examples/executor -B DIR
cmake_minimum_required(VERSION 3.21)
project(executor LANGUAGES C)

if(NOT TARGET canon::canon)
    find_package(canon 1.0 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(executor main.c graph.c kernels.c)
target_link_libraries(executor PRIVATE canon::canon Threads::Threads)

# Opting in to jemalloc: canon uses it if the program has it. Nothing here calls it by name, so without
# --no-as-needed the linker could drop it.
find_library(JEMALLOC jemalloc)
set(keep_next -Wl,--push-state,--no-as-needed)
include(CheckLinkerFlag)
check_linker_flag(C ${keep_next} LINKER_CAN_KEEP_A_LIBRARY)
if(JEMALLOC AND LINKER_CAN_KEEP_A_LIBRARY AND NOT CANON_SANITIZE)
    target_link_libraries(executor PRIVATE ${keep_next} "${JEMALLOC}" -Wl,--pop-state)
endif()
