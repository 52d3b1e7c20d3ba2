if(NOT CANON_BUILD_PROGRAMS)
    return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_custom_command(OUTPUT readme.c
    COMMAND "${CMAKE_COMMAND}" "-DREADME=${PROJECT_SOURCE_DIR}/README.md" -DOUT=readme.c
            -P "${CMAKE_CURRENT_SOURCE_DIR}/readme_program.cmake"
    DEPENDS "${PROJECT_SOURCE_DIR}/README.md" readme_program.cmake VERBATIM)
add_executable(readme_program readme.c)
target_link_libraries(readme_program PRIVATE canon::canon)
add_test(NAME examples_readme_is_first
         COMMAND "${CMAKE_COMMAND}" -E compare_files readme.c "${PROJECT_SOURCE_DIR}/examples/first.c")

# expect_output(NAME PROGRAM PATTERN) also needs exit status 0, which a pattern alone would ignore.
function(expect_output name program pattern)
    add_test(NAME examples_${name} COMMAND sh -c "\"$0\" && echo ended well" $<TARGET_FILE:${program}>)
    set_tests_properties(examples_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}\nended well")
endfunction()

set(small "running the small kernel")
set(large "running the large kernel")
expect_output(readme readme_program "^compiling for 8 rows\n${small}\ncompiling for 512 rows\n${large}\n${small}\n${large}")
expect_output(scoped scoped "failed: out of registers\n.*code for matmul")
if(CANON_SANITIZE)
    set(allocator malloc)
else()
    set(allocator jemalloc)
endif()
if(TARGET canon-bench AND NOT CANON_SANITIZE)
    add_test(NAME examples_our_programs_have_jemalloc COMMAND canon-bench merge --impl canon --seconds 0.01)
    set_tests_properties(examples_our_programs_have_jemalloc PROPERTIES PASS_REGULAR_EXPRESSION " on jemalloc")
endif()
expect_output(executor executor "600 of 600 steps.* [1-9][0-9]* evictions.* from ${allocator}")

add_executable(examples_wrappers test_wrappers.cc)
target_compile_features(examples_wrappers PRIVATE cxx_std_17)
target_link_libraries(examples_wrappers PRIVATE canon::canon Threads::Threads)
add_test(NAME examples_wrappers COMMAND examples_wrappers)
