if(TARGET canon_command)
    add_test(NAME tools_commands COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/commands.sh" $<TARGET_FILE_DIR:canon_command>)
endif()
