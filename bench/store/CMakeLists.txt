add_executable(canon-bench-store main.c)
target_link_libraries(canon-bench-store PRIVATE canon::store canon_jemalloc)
