if(NOT CANON_BUILD_TF)
    return()
endif()
canon_find(jansson jansson.h libjansson-dev jansson)
add_library(canon_tf_helpers STATIC helpers.c)
target_link_libraries(canon_tf_helpers PUBLIC canon_tf_testing canon_key_helpers canon_dep::jansson)
canon_add_tests(canon_tf_helpers)
set_tests_properties(tf_fingerprints PROPERTIES COST 50) # a long one starts early
