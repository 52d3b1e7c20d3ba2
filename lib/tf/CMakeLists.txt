canon_find(protobuf-c protobuf-c/protobuf-c.h libprotobuf-c-dev protobuf-c)
canon_find(farmhash farmhash.h libfarmhash-dev farmhash)
find_program(CANON_PROTOC protoc)
find_program(CANON_PROTOC_GEN_C protoc-gen-c)
if(NOT CANON_PROTOC OR NOT CANON_PROTOC_GEN_C)
    message(FATAL_ERROR "libcanon-tf needs protoc and its plugin protoc-gen-c. On Debian and Ubuntu, install "
                        "protobuf-compiler and protobuf-c-compiler.")
endif()

# For farmhash.cc alone, which needs no C++ runtime.
enable_language(CXX)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_source_files_properties(farmhash.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(renameat2 stdio.h CANON_HAS_RENAMEAT2)
if(CANON_HAS_RENAMEAT2)
    add_compile_definitions(HAS_RENAMEAT2)
endif()

set(generated_dir "${PROJECT_BINARY_DIR}/generated")
set(generated "${generated_dir}/graph.pb-c.c" "${generated_dir}/saved_model.pb-c.c")
file(MAKE_DIRECTORY "${generated_dir}")
add_custom_command(OUTPUT ${generated} "${generated_dir}/graph.pb-c.h" "${generated_dir}/saved_model.pb-c.h"
    COMMAND "${CANON_PROTOC}" "--plugin=protoc-gen-c=${CANON_PROTOC_GEN_C}" "--c_out=${generated_dir}"
            graph.proto saved_model.proto
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/schema"
    DEPENDS schema/graph.proto schema/saved_model.proto VERBATIM)
add_custom_target(canon_tf_schema DEPENDS ${generated})
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)
set_source_files_properties(ops.c PROPERTIES OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/data/ops.pb"
                            COMPILE_DEFINITIONS "BUILT_IN_OPS=\"${CMAKE_CURRENT_SOURCE_DIR}/data/ops.pb\"")
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)

function(canon_tf_library name type core)
    add_library(${name} ${type} ${sources} ${generated})
    add_dependencies(${name} canon_tf_schema)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
    target_include_directories(${name} SYSTEM PRIVATE "${generated_dir}")
    target_link_libraries(${name} PUBLIC ${core} PRIVATE canon_dep::protobuf-c canon_dep::farmhash)
endfunction()

canon_tf_library(canon_tf SHARED canon)
canon_add_companion(tf canon_dep::protobuf-c canon_dep::farmhash)
add_dependencies(canon_tf_static_objects canon_tf_schema)
target_include_directories(canon_tf_static_objects SYSTEM PRIVATE "${generated_dir}")

if(CANON_BUILD_TESTS)
    canon_tf_library(canon_tf_testing STATIC canon_testing)
endif()
