# canon_add_static_library(NAME SHARED) makes the static twin of the target SHARED, in the same folder.
#
# An archive of the plain objects would put internal names such as table_get() in the host's namespace. So
# the objects are linked into one, in which only the public names stay global.
function(canon_add_static_library name shared)
    set(objects ${name}_objects)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL)
    foreach(property SOURCES INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES)
        get_property(value TARGET ${shared} PROPERTY ${property})
        set_property(TARGET ${objects} PROPERTY ${property} "${value}")
    endforeach()
    # A linter would otherwise check each file once more.
    set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    # objcopy cannot rewrite a compiler's intermediate code.
    set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    target_compile_options(${objects} PRIVATE -fno-lto)
    # So that a host's --gc-sections can drop what it does not use.
    target_compile_options(${objects} PRIVATE -ffunction-sections -fdata-sections)

    set(merged "${CMAKE_CURRENT_BINARY_DIR}/${name}-$<CONFIG>.o")
    add_custom_command(OUTPUT "${merged}"
        COMMAND "${CMAKE_LINKER}" -r -o "${merged}" "$<TARGET_OBJECTS:${objects}>"
        # C++ has inline functions in groups, which the host's linker would swap for its own.
        COMMAND "${CMAKE_OBJCOPY}" --localize-hidden --remove-section=.group --wildcard
                --keep-global-symbol=canon_* "${merged}"
        DEPENDS ${objects} "$<TARGET_OBJECTS:${objects}>"
        COMMAND_EXPAND_LISTS VERBATIM)

    add_library(${name} STATIC "${merged}")
    get_target_property(output_name ${shared} OUTPUT_NAME)
    if(NOT output_name)
        set(output_name ${shared})
    endif()
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${output_name} LINKER_LANGUAGE C
                          EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CANON_INSTALL}>>)
    target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
endfunction()

# canon_add_companion(PART DEPENDENCY...) makes libcanon-PART of the target canon_PART, and adds its static twin.
function(canon_add_companion part)
    set(name canon_${part})
    add_library(canon::${part} ALIAS ${name})
    set_target_properties(${name} PROPERTIES OUTPUT_NAME canon-${part} VERSION ${PROJECT_VERSION}
                          SOVERSION ${PROJECT_VERSION_MAJOR})
    target_link_options(${name} PRIVATE ${canon_shared_link_options})

    canon_add_static_library(${name}_static ${name})
    add_library(canon::${part}_static ALIAS ${name}_static)
    target_link_libraries(${name}_static PUBLIC canon_static PRIVATE ${ARGN})
endfunction()
