# canon_single_file(VARIABLE SOURCE...) joins these sources of lib/ into one, as scripts/amalgamate does, and sets
# VARIABLE to it. A target that compiles it must depend on canon_single_file.
find_program(CANON_AWK NAMES awk gawk mawk)
function(canon_single_file variable)
    set(file "${CMAKE_CURRENT_BINARY_DIR}/canon.c")
    set(script "${PROJECT_SOURCE_DIR}/scripts/amalgamate.awk")
    file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/lib/*/*.h")
    add_custom_command(OUTPUT "${file}"
        COMMAND "${CANON_AWK}" -v version=${PROJECT_VERSION} -v "out=${file}" -f "${script}" ${ARGN}
        DEPENDS "${script}" ${ARGN} ${headers}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
    add_custom_target(canon_single_file DEPENDS "${file}")
    set(${variable} "${file}" PARENT_SCOPE)
endfunction()
