if(NOT CMAKE_CXX_COMPILER_LOADED)
    return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_CXX_EXTENSIONS OFF)
if(CANON_SANITIZE)
    add_compile_options(-O0 -g1) # far quicker to compile
elseif(NOT CMAKE_CXX_FLAGS_RELEASE STREQUAL -O0)
    add_compile_options(-O1)
endif()

# add_cpp_test(NAME STANDARD SOURCE...)
function(add_cpp_test name standard)
    add_executable(cpp_${name} ${ARGN})
    target_link_libraries(cpp_${name} PRIVATE canon::canon Threads::Threads)
    set_target_properties(cpp_${name} PROPERTIES CXX_STANDARD ${standard})
    add_test(NAME cpp_${name} COMMAND cpp_${name})
    set_tests_properties(cpp_${name} PROPERTIES TIMEOUT 600)
endfunction()

add_library(cpp_main OBJECT main.cc)
add_library(cpp_without_exceptions OBJECT test_results.cc)
target_compile_options(cpp_without_exceptions PRIVATE -fno-exceptions -fno-rtti)
foreach(objects cpp_main cpp_without_exceptions)
    target_link_libraries(${objects} PRIVATE canon::canon)
    set_target_properties(${objects} PROPERTIES CXX_STANDARD 17)
endforeach()

add_cpp_test(17 17 $<TARGET_OBJECTS:cpp_main> test_builds.cc test_futures.cc test_key_equality.cc test_keys.cc
             test_lifetime.cc test_subscriptions.cc test_values.cc)
if(NOT WIN32)
    target_sources(cpp_17 PRIVATE test_process.cc)
endif()
if(cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    add_cpp_test(20 20 $<TARGET_OBJECTS:cpp_main> test_coroutines.cc test_typed_keys.cc)
endif()
# The linker keeps the first copy of a function, and takes outside objects first: those without exceptions.
add_cpp_test(modes 17 $<TARGET_OBJECTS:cpp_without_exceptions> $<TARGET_OBJECTS:cpp_main> test_mixed_modes.cc)
target_compile_options(cpp_modes PRIVATE -fno-rtti)
if(TARGET canon::store)
    target_sources(cpp_without_exceptions PRIVATE test_store.cc)
    target_link_libraries(cpp_modes PRIVATE canon::store)
endif()

if(NOT CANON_SANITIZE AND NOT CMAKE_CROSSCOMPILING AND cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    add_test(NAME cpp_refusals
             COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                     -P "${CMAKE_CURRENT_SOURCE_DIR}/check_refusals.cmake")
endif()
