find_program(PYTHON3 python3)
if(TARGET onednn AND PYTHON3 AND NOT CMAKE_BUILD_TYPE STREQUAL Debug) # the plain reference is slow there
    add_test(NAME onednn_example COMMAND "${PYTHON3}" "${CMAKE_CURRENT_SOURCE_DIR}/test_example.py" $<TARGET_FILE:onednn>)
    set_tests_properties(onednn_example PROPERTIES TIMEOUT 300)
endif()
