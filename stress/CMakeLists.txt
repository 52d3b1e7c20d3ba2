add_library(canon_stress_history STATIC linear/history.c linear/models.c)
target_include_directories(canon_stress_history PUBLIC . "${PROJECT_SOURCE_DIR}/include")

# The scenarios see only the public headers. Each program adds its engine and its build of the library.
file(GLOB sources CONFIGURE_DEPENDS scenarios/*.c)
if(CANON_BUILD_STORE)
    add_compile_definitions(CANON_HAS_STORE)
else()
    list(FILTER sources EXCLUDE REGEX "/store\\.c$")
endif()
if(canon_has_fork)
    add_compile_definitions(CANON_HAS_FORK)
    list(APPEND sources harness/systems/unix.c)
else()
    list(FILTER sources EXCLUDE REGEX "/forks\\.c$")
endif()
add_library(canon_stress_scenarios OBJECT ${sources} harness/main.c harness/memory.c harness/run.c
            harness/watch.c harness/systems/${canon_system}.c linear/record.c)
target_compile_options(canon_stress_scenarios PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
target_link_libraries(canon_stress_scenarios PUBLIC canon_stress_history Threads::Threads)

add_executable(canon-stress harness/native.c)
target_link_libraries(canon-stress PRIVATE canon_stress_scenarios $<TARGET_NAME_IF_EXISTS:canon_store> canon canon_jemalloc)

# The explorer's scheduler stands in for the kernel wherever a thread would sleep, yield or read the clock.
canon_linker_flags(wrap_flags -Wl,--wrap=syscall,--wrap=sched_yield,--wrap=clock_gettime)
if(CANON_BUILD_TESTS AND wrap_flags AND canon_system STREQUAL linux)
    add_executable(canon-explore harness/explore.c harness/scheduler.c)
    target_link_libraries(canon-explore PRIVATE canon_stress_scenarios $<TARGET_NAME_IF_EXISTS:canon_store_testing>
                          canon_testing canon_dep::xxhash)
    target_link_options(canon-explore PRIVATE ${wrap_flags})
endif()
