if(NOT TARGET canon_store_testing)
    return()
endif()

add_library(canon_store_rig STATIC rig.c server.c)
target_link_libraries(canon_store_rig PUBLIC canon_store_testing canon_test_support)
target_compile_definitions(canon_store_rig PUBLIC STORE_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/format1.entry"
                           $<$<BOOL:${CANON_HAS_HIREDIS}>:CANON_HAS_HIREDIS>)
canon_add_tests(canon_store_rig canon_dep::xxhash)

# scripts/test-store runs this one, and store_processes again, with each server.
if(CANON_HAS_HIREDIS)
    add_executable(store_with_server with_server.c)
    target_link_libraries(store_with_server PRIVATE canon_store_rig)
    set_target_properties(store_with_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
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
