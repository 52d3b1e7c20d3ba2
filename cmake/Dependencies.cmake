# canon_find(NAME HEADER PACKAGE [LIBRARY]) defines the target canon_dep::NAME, or says what to install.
function(canon_find name header package)
    find_path(CANON_${name}_INCLUDE_DIR ${header})
    if(ARGN)
        find_library(CANON_${name}_LIBRARY ${ARGN})
    endif()
    if(NOT CANON_${name}_INCLUDE_DIR OR (ARGN AND NOT CANON_${name}_LIBRARY))
        message(FATAL_ERROR "canon needs ${name}. On Debian and Ubuntu, install ${package}.")
    endif()
    add_library(canon_dep::${name} INTERFACE IMPORTED)
    target_include_directories(canon_dep::${name} INTERFACE "${CANON_${name}_INCLUDE_DIR}")
    if(ARGN)
        target_link_libraries(canon_dep::${name} INTERFACE "${CANON_${name}_LIBRARY}")
    endif()
endfunction()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
canon_find(ck ck_epoch.h libck-dev ck)
canon_find(xxhash xxhash.h libxxhash-dev)

if(CANON_BUILD_TESTS)
    canon_find(cmocka cmocka.h libcmocka-dev cmocka)
endif()

# Our own programs link jemalloc. The library refers to it only weakly, which --as-needed does not count.
add_library(canon_jemalloc INTERFACE)
if(CANON_BUILD_PROGRAMS AND NOT CANON_SANITIZE)
    canon_find(jemalloc jemalloc/jemalloc.h libjemalloc-dev jemalloc)
    target_link_libraries(canon_jemalloc INTERFACE
                          "-Wl,--push-state,--no-as-needed" "${CANON_jemalloc_LIBRARY}" "-Wl,--pop-state")
endif()
