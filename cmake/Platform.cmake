# What the C library and the linker can do. Every linker flag goes through a check here.
include(CheckLinkerFlag)
include(CheckSymbolExists)
set(CMAKE_REQUIRED_QUIET ON)

if(MSVC OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(FATAL_ERROR "canon needs GCC or Clang, and a 64-bit processor. On Windows, build it with MinGW-w64.")
endif()

# Which of lib/base/system.h's systems this is.
set(canon_has_fork ON)
if(WIN32)
    set(canon_system windows)
    set(canon_has_fork OFF)
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_C_FLAGS MATCHES CANON_PLAIN_POSIX)
    set(canon_system linux)
else()
    set(canon_system posix)
endif()

check_symbol_exists(__GLIBC__ limits.h CANON_HAS_GLIBC)

# A wrapper such as musl-gcc compiles for one C library on a system whose packages were built for glibc. libcanon
# can borrow the two that it needs. Nothing else can, so the rest is off unless it is asked for.
set(canon_extras_default ${PROJECT_IS_TOP_LEVEL})
set(canon_glibc_packages "/usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
set(canon_borrows_packages OFF)
if(NOT CANON_HAS_GLIBC AND NOT CMAKE_CROSSCOMPILING AND EXISTS "${canon_glibc_packages}/libc.so.6")
    set(canon_borrows_packages ON)
    set(canon_extras_default OFF)
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(canon_extras_default OFF)
endif()

# canon_linker_flags(VARIABLE FLAG...) sets VARIABLE to those of the flags that the linker takes.
function(canon_linker_flags variable)
    set(taken "")
    foreach(flag IN LISTS ARGN)
        string(MAKE_C_IDENTIFIER "CANON_LINKER_TAKES${flag}" result)
        check_linker_flag(C "${flag}" ${result})
        if(${result})
            list(APPEND taken "${flag}")
        endif()
    endforeach()
    set(${variable} "${taken}" PARENT_SCOPE)
endfunction()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    # For what contains libcanon: a thread that outlives dlclose() still runs our exit handler.
    canon_linker_flags(canon_nodelete -Wl,-z,nodelete)

    # For each shared library: its calls to itself are direct, and a missing name fails the link and not the load.
    # Clang leaves a sanitizer's names for the program to supply, and an including project may have turned one on.
    canon_linker_flags(canon_shared_link_options -Wl,-Bsymbolic-functions)
    if(PROJECT_IS_TOP_LEVEL AND NOT CANON_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
        canon_linker_flags(canon_no_undefined -Wl,-z,defs)
        list(APPEND canon_shared_link_options ${canon_no_undefined})
    endif()
endif()

# canon_keep_library(VARIABLE LIBRARY) sets VARIABLE to what links LIBRARY even though nothing calls it by name.
function(canon_keep_library variable library)
    canon_linker_flags(push -Wl,--push-state,--no-as-needed)
    if(push)
        set(${variable} ${push} "${library}" -Wl,--pop-state PARENT_SCOPE)
    else()
        set(${variable} "${library}" PARENT_SCOPE)
    endif()
endfunction()
