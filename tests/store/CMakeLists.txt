if(NOT TARGET canon_store_testing)
    return()
endif()

add_library(canon_store_rig STATIC rig.c server.c)
target_link_libraries(canon_store_rig PUBLIC canon_store_testing canon_test_support)
target_compile_definitions(canon_store_rig PUBLIC STORE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}"
                           $<$<BOOL:${CANON_HAS_HIREDIS}>:CANON_HAS_HIREDIS> $<$<BOOL:${CANON_HAS_OPENSSL}>:CANON_HAS_OPENSSL>)
canon_add_tests(canon_store_rig canon_dep::xxhash)

# scripts/test-store runs these, and those above that take a server.
if(CANON_HAS_HIREDIS)
    foreach(name with_server with_managed_server with_cluster)
        add_executable(store_${name} ${name}.c)
        target_link_libraries(store_${name} PRIVATE canon_store_rig)
        set_target_properties(store_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    endforeach()
endif()

if(TARGET canon_command)
    add_test(NAME store_command COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/command.sh" $<TARGET_FILE:canon_command>)
endif()

if(CANON_BUILD_PROGRAMS)
    add_executable(store_wrappers wrappers.cc)
    target_compile_features(store_wrappers PRIVATE cxx_std_17)
    target_link_libraries(store_wrappers PRIVATE canon::store Threads::Threads)
    set_target_properties(store_wrappers PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    add_test(NAME store_wrappers COMMAND store_wrappers)
endif()
