if(NOT CMAKE_CXX_COMPILER_LOADED)
    return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_CXX_EXTENSIONS OFF)
if(CANON_SANITIZE)
    add_compile_options(-O0 -g1) # far quicker to compile
endif()

function(add_cpp_test standard)
    add_executable(cpp_${standard} main.cc ${ARGN})
    target_link_libraries(cpp_${standard} PRIVATE canon::canon Threads::Threads)
    set_target_properties(cpp_${standard} PROPERTIES CXX_STANDARD ${standard})
    add_test(NAME cpp_${standard} COMMAND cpp_${standard})
    set_tests_properties(cpp_${standard} PROPERTIES TIMEOUT 600)
endfunction()

add_cpp_test(17 test_builds.cc test_keys.cc test_lifetime.cc test_subscriptions.cc)
if(cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    add_cpp_test(20 test_coroutines.cc test_keys.cc)
endif()

if(NOT CANON_SANITIZE)
    add_test(NAME cpp_refuses_unknown_padding
             COMMAND "${CMAKE_CXX_COMPILER}" -std=c++17 -fsyntax-only -DREFUSED "-I${PROJECT_SOURCE_DIR}/include"
                     "${CMAKE_CURRENT_SOURCE_DIR}/test_keys.cc")
    set_tests_properties(cpp_refuses_unknown_padding PROPERTIES PASS_REGULAR_EXPRESSION "equal keys could miss")
endif()
