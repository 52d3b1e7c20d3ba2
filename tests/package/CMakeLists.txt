# scripts/check-install runs the same host on the installed libraries, and builds consumer/ against them.
if(WIN32)
    return() # tests/windows unloads the DLL
endif()
add_executable(unloading_host unloading_host.c)
target_include_directories(unloading_host PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(unloading_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(unloading_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(unloading_host canon)
add_test(NAME package_dlopen COMMAND unloading_host $<TARGET_FILE:canon>)
set_tests_properties(package_dlopen PROPERTIES TIMEOUT 60)

if(CMAKE_CXX_COMPILER_LOADED)
    add_executable(package_throwing_builder throwing_builder.cc)
    target_link_libraries(package_throwing_builder PRIVATE canon)
    set_target_properties(package_throwing_builder PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_test(NAME package_throwing_builder COMMAND package_throwing_builder)
endif()
