if(CANON_BUILD_TF)
    canon_add_tests(canon_tf_testing)
endif()
