include_directories("${PROJECT_SOURCE_DIR}/bench")
canon_add_tests()
