# What scripts/benchmarks.py needs. It builds the target `canon_tracer` itself.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
    pkg_check_modules(VALGRIND QUIET valgrind)
endif()
if(NOT VALGRIND_FOUND)
    return()
endif()
foreach(variable arch os platform valt_load_address)
    pkg_get_variable(${variable} valgrind ${variable})
endforeach()
canon_linker_flags(placement -Wl,-Ttext-segment=${valt_load_address})
if(NOT placement)
    return()
endif()
set(folder "${PROJECT_BINARY_DIR}/lib/trace")

# A Valgrind tool is a static program without libc, at a fixed address, and beside Valgrind's preloaded library.
add_executable(canon_tracer EXCLUDE_FROM_ALL tracer.c)
set_target_properties(canon_tracer PROPERTIES OUTPUT_NAME tracer-${platform} RUNTIME_OUTPUT_DIRECTORY "${folder}"
                      POSITION_INDEPENDENT_CODE OFF)
target_include_directories(canon_tracer SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIRS})
target_compile_definitions(canon_tracer PRIVATE VGA_${arch} VGO_${os} VGP_${arch}_${os} VGPV_${arch}_${os}_vanilla)
target_compile_options(canon_tracer PRIVATE -fno-builtin -fno-stack-protector)
target_link_options(canon_tracer PRIVATE -static -nodefaultlibs -nostartfiles -u _start ${placement})
target_link_libraries(canon_tracer PRIVATE ${VALGRIND_LDFLAGS} gcc-sup-${platform})
find_file(CANON_VALGRIND_PRELOAD vgpreload_core-${platform}.so PATHS "${VALGRIND_PREFIX}/libexec/valgrind"
          "${VALGRIND_LIBRARY_DIRS}")
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK "${CANON_VALGRIND_PRELOAD}" "${folder}/vgpreload_core-${platform}.so" SYMBOLIC)

add_library(canon_planted_write MODULE EXCLUDE_FROM_ALL planted.c)
set_target_properties(canon_planted_write PROPERTIES PREFIX "" OUTPUT_NAME planted
                      LIBRARY_OUTPUT_DIRECTORY "${folder}")
target_link_libraries(canon_planted_write PRIVATE canon::canon ${CMAKE_DL_LIBS})
add_dependencies(canon_tracer canon_planted_write canon-bench)
