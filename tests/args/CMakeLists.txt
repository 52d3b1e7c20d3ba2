canon_add_tests(canon_key_helpers)
target_sources(args_attrs PRIVATE every_attr.c)

set(check "${CMAKE_CURRENT_SOURCE_DIR}/makes_no_call.sh")
add_test(NAME args_attrs_make_no_call_in_c COMMAND "${check}" "${CMAKE_C_COMPILER}" -std=c11)
if(CMAKE_CXX_COMPILER)
    add_test(NAME args_attrs_make_no_call_in_cpp
             COMMAND "${check}" "${CMAKE_CXX_COMPILER}" -xc++ -std=c++17 -Wold-style-cast)
endif()
