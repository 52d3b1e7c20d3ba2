if(NOT CANON_BUILD_TF)
    return()
endif()
canon_find(jansson jansson.h libjansson-dev jansson)
add_library(canon_tf_helpers STATIC helpers.c)
target_link_libraries(canon_tf_helpers PUBLIC canon_tf_testing canon_key_helpers canon_dep::jansson)
canon_add_tests(canon_tf_helpers)
set_tests_properties(tf_fingerprints PROPERTIES COST 50) # a long one starts early

add_executable(tf_other_protobuf other_protobuf.c)
set_target_properties(tf_other_protobuf PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(tf_other_protobuf PRIVATE canon::tf canon_dep::cmocka)
add_test(NAME tf_other_protobuf COMMAND tf_other_protobuf)
