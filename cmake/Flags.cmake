# Compiler settings. They are directory properties, so none reaches a project that includes this one.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(CANON_WERROR)
    add_compile_options(-Werror)
endif()

# Intel's Skylake family decodes a jump anew each time if it touches a 32-byte boundary, which can cost a hit a
# seventh of its time. The benchmarks' baselines and peers are padded too.
include(CheckCCompilerFlag)
set(CMAKE_REQUIRED_QUIET ON)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries CANON_ASSEMBLER_PADS_JUMPS)
if(CANON_ASSEMBLER_PADS_JUMPS)
    add_compile_options(
        "$<$<OR:$<COMPILE_LANGUAGE:C>,$<CXX_COMPILER_ID:${CMAKE_C_COMPILER_ID}>>:-Wa,-mbranches-within-32B-boundaries>")
endif()

if(CANON_SANITIZE)
    add_compile_options(-fsanitize=${CANON_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=${CANON_SANITIZE})
    add_compile_definitions(CANON_SANITIZED)
    if(CANON_SANITIZE MATCHES thread)
        add_compile_definitions(CANON_THREAD_SANITIZER)
    endif()
endif()
