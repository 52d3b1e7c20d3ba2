set(model "${PROJECT_SOURCE_DIR}/tests/data/models/transformer_multi_device.pb")
set_source_files_properties(workloads.c PROPERTIES OBJECT_DEPENDS "${model}"
                            COMPILE_DEFINITIONS "BUNDLED_MODEL=\"${model}\"")
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc baselines/*.c baselines/*.cc)
add_library(canon_bench_objects OBJECT ${sources} ../tools/lines.c)
set_target_properties(canon_bench_objects PROPERTIES CXX_STANDARD 17)
target_include_directories(canon_bench_objects PRIVATE .)
target_link_libraries(canon_bench_objects PUBLIC canon::tf canon_dep::xxhash Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(canon-bench)
target_link_libraries(canon-bench PRIVATE canon_bench_objects canon_jemalloc)

# The same on the system's allocator.
add_executable(canon-bench-malloc)
target_link_libraries(canon-bench-malloc PRIVATE canon_bench_objects)

if(NOT CANON_SANITIZE)
    add_subdirectory(peers)
    add_subdirectory(trace)
endif()
