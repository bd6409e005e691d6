# Declares the example in <name>/main.cpp. Each ends by itself, and is a test too.
function(entangle_example name)
    entangle_program(entangle-${name} ${name}/main.cpp)
    target_link_libraries(entangle-${name} PRIVATE entangle::core ${ARGN})
    add_test(NAME example_${name} COMMAND entangle-${name})
    set_tests_properties(example_${name} PROPERTIES TIMEOUT 60)
endfunction()

entangle_example(predict)
if(ENTANGLE_UDP)
    entangle_example(hello entangle::udp)
endif()

if(ENTANGLE_KIT AND ENTANGLE_UDP AND ENTANGLE_INSPECTOR AND ENTANGLE_RECORDING)
    add_subdirectory(arena)
endif()
