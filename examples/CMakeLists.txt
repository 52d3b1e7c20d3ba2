set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(first first.c)
target_link_libraries(first PRIVATE canon::canon)

add_executable(scoped scoped.cc)
target_compile_features(scoped PRIVATE cxx_std_17)
target_link_libraries(scoped PRIVATE canon::canon)

add_subdirectory(executor executor-build)
add_subdirectory(onednn onednn-build)
add_subdirectory(sqlite-regexp)
if(CANON_BUILD_STORE)
    add_subdirectory(jit jit-build)
endif()
