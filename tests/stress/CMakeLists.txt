if(NOT CANON_BUILD_PROGRAMS)
    return()
endif()

canon_add_tests(canon_stress_history)

foreach(threads 2 8 64)
    add_test(NAME stress_on_${threads}_threads COMMAND canon-stress --threads ${threads} --seconds 1.5)
endforeach()
add_test(NAME stress_schedules COMMAND canon-explore --seed 1 --cases 200)
