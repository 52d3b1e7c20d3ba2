file(GLOB sources CONFIGURE_DEPENDS base/*.c reclaim/*.c table/*.c device/*.c key/*.c args/*.c text/*.c cache/*.c
     context.c)

function(canon_core_library name type)
    add_library(${name} ${type} ${sources})
    target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
    target_compile_definitions(${name} PRIVATE CANON_VERSION_TEXT="${PROJECT_VERSION}"
                               $<$<BOOL:${CANON_DYNAMIC_TLS}>:CANON_DYNAMIC_TLS>)
    target_link_libraries(${name} PRIVATE canon_dep::ck canon_dep::xxhash Threads::Threads)
endfunction()

canon_core_library(canon SHARED)
add_library(canon::canon ALIAS canon)
set_target_properties(canon PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_options(canon PRIVATE -fno-semantic-interposition -fno-plt)
# Never unloaded: a thread that outlives dlclose() still runs our exit handler.
target_link_options(canon PRIVATE "LINKER:-z,nodelete" "LINKER:-Bsymbolic-functions")

canon_add_static_library(canon_static canon)
add_library(canon::canon_static ALIAS canon_static)
target_link_libraries(canon_static PRIVATE canon_dep::ck Threads::Threads)
target_link_options(canon_static INTERFACE "LINKER:-z,nodelete")

# The same code with pause points, knobs and assertions, and with its internals in reach.
if(CANON_BUILD_TESTS)
    canon_core_library(canon_testing STATIC)
    target_include_directories(canon_testing PUBLIC .)
    target_compile_definitions(canon_testing PUBLIC CANON_TESTING)
    target_compile_options(canon_testing PRIVATE -UNDEBUG)
endif()

if(CANON_BUILD_TF)
    add_subdirectory(tf)
endif()
