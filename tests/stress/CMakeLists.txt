canon_add_tests(canon_stress_history)

# An emulated processor is too slow for these, and orders memory as its host does.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    return()
endif()

foreach(threads 2 8 64)
    add_test(NAME stress_on_${threads}_threads COMMAND canon-stress --threads ${threads} --seconds 1.5)
endforeach()
if(TARGET canon-explore)
    add_test(NAME stress_schedules COMMAND canon-explore --seed 1 --cases 200)
    set_tests_properties(stress_schedules PROPERTIES COST 100) # the longest starts first
endif()
