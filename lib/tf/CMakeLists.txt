canon_find(protobuf-c protobuf-c/protobuf-c.h libprotobuf-c-dev protobuf-c)
canon_find(protobuf google/protobuf/text_format.h libprotobuf-dev protobuf)
canon_find(farmhash farmhash.h libfarmhash-dev farmhash)
find_program(CANON_PROTOC protoc)
find_program(CANON_PROTOC_GEN_C protoc-gen-c)
if(NOT CANON_PROTOC OR NOT CANON_PROTOC_GEN_C)
    message(FATAL_ERROR "libcanon-tf needs protoc and its plugin protoc-gen-c. On Debian and Ubuntu, install "
                        "protobuf-compiler and protobuf-c-compiler.")
endif()

# Only protobuf.cc needs the C++ runtime, and it names it itself, so that a project in C alone can link it.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
list(FILTER CMAKE_CXX_IMPLICIT_LINK_LIBRARIES INCLUDE REGEX "c\\+\\+")
set(protobuf_libraries canon_dep::protobuf ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_source_files_properties(farmhash.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)
if(CANON_SANITIZE) # Clang gives a program in C no runtime for this check
    set_source_files_properties(protobuf.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
endif()

# Since version 22 protobuf needs Abseil, whose libraries are listed in its own package.
get_filename_component(protobuf_folder "${CANON_protobuf_LIBRARY}" DIRECTORY)
find_package(protobuf CONFIG QUIET PATHS "${protobuf_folder}/cmake/protobuf" NO_DEFAULT_PATH)
if(protobuf_FOUND)
    target_link_libraries(canon_dep::protobuf INTERFACE protobuf::libprotobuf)
endif()
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${CANON_protobuf_LIBRARY}" OUTPUT_VARIABLE headers ERROR_QUIET)
set(protobuf_soname libprotobuf.so)
if(headers MATCHES "SONAME +([^ \n]+)")
    set(protobuf_soname ${CMAKE_MATCH_1})
endif()

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(renameat2 stdio.h CANON_HAS_RENAMEAT2)
if(CANON_HAS_RENAMEAT2)
    add_compile_definitions(HAS_RENAMEAT2)
endif()

set(generated_dir "${PROJECT_BINARY_DIR}/generated")
set(schemas any graph saved_model)
list(TRANSFORM schemas REPLACE ".+" "${generated_dir}/\\0.pb-c.c" OUTPUT_VARIABLE generated)
list(TRANSFORM schemas REPLACE ".+" "${generated_dir}/\\0.pb-c.h" OUTPUT_VARIABLE generated_headers)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/schema/\\0.proto")
file(MAKE_DIRECTORY "${generated_dir}")
add_custom_command(OUTPUT ${generated} ${generated_headers} "${generated_dir}/schema.pb"
    COMMAND "${CANON_PROTOC}" "--plugin=protoc-gen-c=${CANON_PROTOC_GEN_C}" "--c_out=${generated_dir}"
            "--descriptor_set_out=${generated_dir}/schema.pb" any.proto graph.proto saved_model.proto
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/schema"
    DEPENDS ${schemas} VERBATIM)
add_custom_target(canon_tf_schema DEPENDS ${generated})
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)
set_source_files_properties(text.c PROPERTIES OBJECT_DEPENDS "${generated_dir}/schema.pb"
                            COMPILE_DEFINITIONS "TEXT_SCHEMA=\"${generated_dir}/schema.pb\"")
set_source_files_properties(ops.c PROPERTIES OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/data/ops.pb"
                            COMPILE_DEFINITIONS "BUILT_IN_OPS=\"${CMAKE_CURRENT_SOURCE_DIR}/data/ops.pb\"")
file(GLOB sources CONFIGURE_DEPENDS *.c farmhash.cc)

add_library(canon_tf_protobuf OBJECT protobuf.cc)
target_include_directories(canon_tf_protobuf PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(canon_tf_protobuf PRIVATE canon_dep::protobuf)

function(canon_tf_library name type core)
    add_library(${name} ${type} ${sources} ${generated})
    add_dependencies(${name} canon_tf_schema)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
    target_include_directories(${name} SYSTEM PRIVATE "${generated_dir}")
    target_link_libraries(${name} PUBLIC ${core} PRIVATE canon_dep::protobuf-c canon_dep::farmhash)
endfunction()

canon_tf_library(canon_tf SHARED canon)
canon_add_companion(tf canon_dep::protobuf-c canon_dep::farmhash ${protobuf_libraries})
add_dependencies(canon_tf_static_objects canon_tf_schema)
target_include_directories(canon_tf_static_objects SYSTEM PRIVATE "${generated_dir}")
target_sources(canon_tf_static_objects PRIVATE protobuf.cc)
target_link_libraries(canon_tf_static_objects PRIVATE canon_dep::protobuf)

# The shared library alone loads protobuf.cc as a module, for the reason in module.c.
add_library(canon_tf_text MODULE $<TARGET_OBJECTS:canon_tf_protobuf>)
set_target_properties(canon_tf_text PROPERTIES OUTPUT_NAME canon-tf-text-${PROJECT_VERSION} LINKER_LANGUAGE C)
target_link_libraries(canon_tf_text PRIVATE ${protobuf_libraries})
target_link_options(canon_tf_text PRIVATE ${canon_shared_link_options})
add_dependencies(canon_tf canon_tf_text)
target_link_libraries(canon_tf PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(canon_tf PRIVATE "TEXT_MODULE=\"$<TARGET_FILE_NAME:canon_tf_text>\""
                           "PROTOBUF_SONAME=\"${protobuf_soname}\"")

if(CANON_BUILD_TESTS)
    canon_tf_library(canon_tf_testing STATIC canon_testing)
    target_sources(canon_tf_testing PRIVATE $<TARGET_OBJECTS:canon_tf_protobuf>)
    target_link_libraries(canon_tf_testing PRIVATE ${protobuf_libraries})
endif()
