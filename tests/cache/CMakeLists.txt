add_library(canon_cache_rig STATIC rig.c)
target_link_libraries(canon_cache_rig PUBLIC canon_test_support)
canon_add_tests(canon_cache_rig)
add_test(NAME cache_exit COMMAND cache_process return-under-a-reader)
