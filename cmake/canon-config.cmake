# Defines canon::canon, canon::canon_static and canon::canon_tsan, and where libcanon-tf is installed (the component `tf`),
# canon::tf and canon::tf_static. The component `store` is canon::store and canon::store_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

# Only the static libraries link these, so one that is missing is left for the linker to name.
foreach(_canon_name ck protobuf-c protobuf farmhash hiredis ssl crypto)
    if(NOT TARGET canon_dep::${_canon_name})
        add_library(canon_dep::${_canon_name} INTERFACE IMPORTED)
        find_library(CANON_${_canon_name}_LIBRARY ${_canon_name})
        mark_as_advanced(CANON_${_canon_name}_LIBRARY)
        if(CANON_${_canon_name}_LIBRARY)
            target_link_libraries(canon_dep::${_canon_name} INTERFACE "${CANON_${_canon_name}_LIBRARY}")
        else()
            target_link_libraries(canon_dep::${_canon_name} INTERFACE -l${_canon_name})
        endif()
    endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/canon-targets.cmake")

foreach(_canon_name IN LISTS canon_FIND_COMPONENTS)
    if(TARGET canon::${_canon_name})
        set(canon_${_canon_name}_FOUND TRUE)
    elseif(canon_FIND_REQUIRED_${_canon_name})
        set(canon_FOUND FALSE)
        set(canon_NOT_FOUND_MESSAGE "This installation of canon has no component `${_canon_name}`.")
    endif()
endforeach()
unset(_canon_name)
