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

if(CANON_SANITIZE)
    add_compile_options(-fsanitize=${CANON_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
    add_link_options(-fsanitize=${CANON_SANITIZE})
    add_compile_definitions(CANON_SANITIZED)
    if(CANON_SANITIZE MATCHES thread)
        add_compile_definitions(CANON_THREAD_SANITIZER)
    endif()
endif()
