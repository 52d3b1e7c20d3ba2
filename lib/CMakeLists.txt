file(GLOB sources CONFIGURE_DEPENDS base/*.c reclaim/*.c table/*.c device/*.c key/*.c args/*.c text/*.c cache/*.c
     context.c)
set(dependencies ${canon_ck} Threads::Threads ${CMAKE_DL_LIBS})

function(canon_core_library name type)
    add_library(${name} ${type} ${sources})
    target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
    target_compile_definitions(${name} PRIVATE CANON_VERSION_TEXT="${PROJECT_VERSION}"
                               $<$<BOOL:${CANON_DYNAMIC_TLS}>:CANON_DYNAMIC_TLS>)
    if(CANON_SANITIZE)
        target_compile_definitions(${name} PRIVATE CANON_CHECKS) # assertions
    else()
        target_compile_definitions(${name} PRIVATE $<$<CONFIG:Debug>:CANON_CHECKS>)
    endif()
    target_link_libraries(${name} PRIVATE canon_dep::xxhash ${dependencies})
endfunction()

# GCC would zero the small structs of a miss with `rep stos`, which takes longer to start than they take to write.
set(inline_zeroing -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
check_c_compiler_flag(${inline_zeroing} CANON_COMPILER_TAKES_MEMSET_STRATEGY)
if(CANON_COMPILER_TAKES_MEMSET_STRATEGY)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:${inline_zeroing}>)
endif()

canon_core_library(canon SHARED)
add_library(canon::canon ALIAS canon)
set_target_properties(canon PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_options(canon PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(canon PRIVATE ${canon_nodelete} ${canon_shared_link_options})

canon_add_static_library(canon_static canon)
add_library(canon::canon_static ALIAS canon_static)
target_link_libraries(canon_static PRIVATE ${dependencies})
target_link_options(canon_static INTERFACE ${canon_nodelete})

# For a host that runs ThreadSanitizer, which must see the library's atomics. It is static so that it also takes
# the calls of libcanon-tf and libcanon-store, and so that building it needs no sanitizer runtime.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
check_c_compiler_flag(-fsanitize=thread CANON_COMPILER_HAS_TSAN)
unset(CMAKE_TRY_COMPILE_TARGET_TYPE)
if(CANON_COMPILER_HAS_TSAN AND CANON_HAS_GLIBC AND NOT CANON_SANITIZE MATCHES address)
    canon_add_static_library(canon_tsan canon)
    add_library(canon::canon_tsan ALIAS canon_tsan)
    set_target_properties(canon_tsan PROPERTIES OUTPUT_NAME canon-tsan)
    target_compile_options(canon_tsan_objects PRIVATE -fsanitize=thread -fno-omit-frame-pointer -g1)
    target_link_libraries(canon_tsan PRIVATE ${dependencies})
    target_link_options(canon_tsan INTERFACE -fsanitize=thread ${canon_nodelete})
endif()

# The same code with pause points, knobs and assertions, and with its internals in reach.
if(CANON_BUILD_TESTS)
    canon_core_library(canon_testing STATIC)
    target_include_directories(canon_testing PUBLIC .)
    target_link_libraries(canon_testing PUBLIC ${canon_ck} canon_dep::xxhash)
    target_compile_definitions(canon_testing PUBLIC CANON_TESTING)
    target_compile_options(canon_testing PRIVATE -UNDEBUG)
endif()

if(CANON_BUILD_STORE)
    add_subdirectory(store)
endif()
if(CANON_BUILD_TF)
    add_subdirectory(tf)
endif()
