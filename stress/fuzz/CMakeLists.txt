# libFuzzer targets. scripts/fuzz builds and runs them.
foreach(name devices models passes store)
    add_executable(fuzz_${name} ${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE canon::tf canon::store canon_dep::xxhash)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
