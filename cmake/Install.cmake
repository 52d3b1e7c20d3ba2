# What `cmake --install` and CPack lay down.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/canon")
set(pkgconfig_dir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")

# Every path is relative to the file that holds it, so that an installed tree can be moved.
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH pkgconfig_to_include "${pkgconfig_dir}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# Installs TARGET and TARGET_static as canon::EXPORTED and canon::EXPORTED_static, with MODULE.pc.
function(canon_install_library target exported module)
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported})
    set_target_properties(${target}_static PROPERTIES EXPORT_NAME ${exported}_static)
    install(TARGETS ${target} ${target}_static EXPORT canon INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    configure_file(cmake/${module}.pc.in ${module}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${module}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

canon_install_library(canon canon canon)
if(TARGET canon_tf)
    canon_install_library(canon_tf tf canon-tf)
    set_property(TARGET canon_tf APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
else()
    set(left_out PATTERN tf.h EXCLUDE)
endif()
install(DIRECTORY include/canon TYPE INCLUDE ${left_out})
install(FILES LICENSE TYPE DOC)

foreach(program canon_command canon-bench canon-stress)
    if(TARGET ${program})
        set_property(TARGET ${program} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
        set_property(TARGET ${program} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${program})
    endif()
endforeach()

install(EXPORT canon NAMESPACE canon:: FILE canon-targets.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(canon-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/canon-config.cmake "${PROJECT_BINARY_DIR}/canon-config-version.cmake"
        DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB TGZ)
    set(CPACK_PACKAGE_CONTACT "The canon authors")
    set(CPACK_PACKAGE_VENDOR "The canon authors")
    set(CPACK_PACKAGE_DESCRIPTION "The shared and static libraries, their headers, and the commands.")
    set(CPACK_PACKAGE_FILE_NAME "canon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
    set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
    set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_VERBATIM_VARIABLES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libck-dev, libprotobuf-c-dev, libfarmhash-dev") # for static linking
    include(CPack)
endif()
