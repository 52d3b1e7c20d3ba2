# canon_find(NAME HEADER PACKAGE [LIBRARY]) defines the target canon_dep::NAME, or says what to install.
function(canon_find name header package)
    find_path(CANON_${name}_INCLUDE_DIR ${header})
    if(ARGN AND canon_borrows_packages)
        # A shared library of the system's would bring glibc with it.
        find_library(CANON_${name}_LIBRARY lib${ARGN}.a PATHS "${canon_glibc_packages}")
    elseif(ARGN)
        find_library(CANON_${name}_LIBRARY ${ARGN})
    endif()
    if(NOT CANON_${name}_INCLUDE_DIR OR (ARGN AND NOT CANON_${name}_LIBRARY))
        message(FATAL_ERROR "canon needs ${name}. On Debian and Ubuntu, install ${package}.")
    endif()
    add_library(canon_dep::${name} INTERFACE IMPORTED)
    if(canon_borrows_packages)
        # glibc's headers are in the same folder, and must not hide the compiler's own.
        target_compile_options(canon_dep::${name} INTERFACE "-idirafter${CANON_${name}_INCLUDE_DIR}")
    else()
        target_include_directories(canon_dep::${name} INTERFACE "${CANON_${name}_INCLUDE_DIR}")
    endif()
    if(ARGN)
        target_link_libraries(canon_dep::${name} INTERFACE "${CANON_${name}_LIBRARY}")
    endif()
endfunction()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Without Concurrency Kit, the library uses an epoch of its own.
set(canon_has_ck OFF)
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CANON_SINGLE_FILE)
    find_path(CANON_ck_INCLUDE_DIR ck_epoch.h)
    if(CANON_ck_INCLUDE_DIR)
        set(canon_has_ck ON)
    endif()
endif()
option(CANON_USE_CK "Use Concurrency Kit's epochs" ${canon_has_ck})
if(CANON_USE_CK AND NOT CANON_SINGLE_FILE)
    canon_find(ck ck_epoch.h libck-dev ck)
    target_compile_definitions(canon_dep::ck INTERFACE CANON_USE_CK)
    set(canon_ck canon_dep::ck)
    set(canon_ck_flag -lck)
endif()

# xxHash is used as a header, which serves any system. Only a copy is in reach, so that a cross-build does not see
# the build machine's other headers.
find_path(CANON_xxhash_INCLUDE_DIR xxhash.h PATHS /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT CANON_xxhash_INCLUDE_DIR)
    message(FATAL_ERROR "canon needs xxhash.h. On Debian and Ubuntu, install libxxhash-dev.")
endif()
configure_file("${CANON_xxhash_INCLUDE_DIR}/xxhash.h" xxhash/xxhash.h COPYONLY)
add_library(canon_dep::xxhash INTERFACE IMPORTED)
target_include_directories(canon_dep::xxhash INTERFACE "${PROJECT_BINARY_DIR}/xxhash")

# With an older header the build would only warn of an undeclared function.
file(STRINGS "${CANON_xxhash_INCLUDE_DIR}/xxhash.h" xxhash_version
     REGEX "^#[ \t]*define[ \t]+XXH_VERSION_(MAJOR|MINOR|RELEASE)[ \t]")
list(TRANSFORM xxhash_version REPLACE "^[^0-9]*([0-9]+).*" "\\1")
list(JOIN xxhash_version . xxhash_version)
if(NOT xxhash_version VERSION_GREATER_EQUAL 0.8.1)
    message(FATAL_ERROR "canon needs xxHash 0.8.1 or later, but ${CANON_xxhash_INCLUDE_DIR}/xxhash.h is "
                        "version '${xxhash_version}'. Set CANON_xxhash_INCLUDE_DIR to the folder of a newer one.")
endif()
# At -Og, GCC 12 fails on the functions that xxHash forces inline.
string(TOUPPER "CMAKE_C_FLAGS_${CMAKE_BUILD_TYPE}" type_flags)
if("${CMAKE_C_FLAGS} ${${type_flags}}" MATCHES -Og)
    target_compile_definitions(canon_dep::xxhash INTERFACE XXH_NO_INLINE_HINTS=1)
endif()

if(CANON_BUILD_TESTS)
    canon_find(cmocka cmocka.h libcmocka-dev cmocka)
endif()

# Our own programs link jemalloc. The library refers to it only weakly, which --as-needed does not count.
add_library(canon_jemalloc INTERFACE)
if(CANON_BUILD_PROGRAMS AND NOT CANON_SANITIZE)
    canon_find(jemalloc jemalloc/jemalloc.h libjemalloc-dev jemalloc)
    canon_keep_library(kept_jemalloc "${CANON_jemalloc_LIBRARY}")
    target_link_libraries(canon_jemalloc INTERFACE ${kept_jemalloc})
endif()
