if(CANON_SANITIZE) # oneDNN and its OpenMP are not built with the sanitizers
    return()
endif()

# oneDNN's own CMake package wants OpenCL's headers, which this program does not need.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(DNNL_LIBRARY dnnl)
if(NOT DNNL_INCLUDE_DIR OR NOT DNNL_LIBRARY)
    message(STATUS "oneDNN was not found, so its example is left out")
    return()
endif()

add_executable(onednn main.cc contest.cc kernel.cc model.cc observe.cc rivals.cc server.cc with_canon.cc)
target_compile_features(onednn PRIVATE cxx_std_17)
target_include_directories(onednn SYSTEM PRIVATE "${DNNL_INCLUDE_DIR}")
target_link_libraries(onednn PRIVATE canon::canon "${DNNL_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS})
