canon_add_tests()
