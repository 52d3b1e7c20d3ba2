add_executable(canon_command main.c command.c devices.c lines.c models.c)
set_target_properties(canon_command PROPERTIES OUTPUT_NAME canon)
target_link_libraries(canon_command PRIVATE canon::tf canon_jemalloc)
