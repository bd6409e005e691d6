# Programs written against Entangle 1.0. Nothing in this folder is ever edited: see ../README.md.
cmake_minimum_required(VERSION 3.25)
project(written_for_entangle_1_0 LANGUAGES CXX)

set(components udp enet tbb kit inspector recording)
find_package(entangle 1.0 REQUIRED COMPONENTS core ${components})
find_program(entangle_command entangle REQUIRED)
enable_testing()

# Most of each file's compile time is EnTT's, so they are compiled together.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(support OBJECT support/game.cpp support/main.cpp)
target_link_libraries(support PRIVATE entangle::core)

# Each program links one of Entangle's targets, which must bring all else that it needs.
file(GLOB core_sources core/*.cpp)
add_executable(uses_core ${core_sources} $<TARGET_OBJECTS:support>)
target_link_libraries(uses_core PRIVATE entangle::core)
foreach(component IN LISTS components)
    if(NOT entangle_${component}_FOUND)
        message(FATAL_ERROR "The package did not set entangle_${component}_FOUND.")
    endif()
    add_executable(uses_${component} components/${component}.cpp $<TARGET_OBJECTS:support>)
    target_link_libraries(uses_${component} PRIVATE entangle::${component})
endforeach()

set(scripts ${PROJECT_SOURCE_DIR}/scripts)
foreach(name core enet tbb kit inspector recording)
    add_test(NAME ${name} COMMAND uses_${name})
endforeach()
add_test(NAME udp COMMAND bash ${scripts}/udp.sh $<TARGET_FILE:uses_udp>)
add_test(NAME warning COMMAND bash ${scripts}/warning.sh $<TARGET_FILE:uses_core>)
add_test(NAME command
         COMMAND bash ${scripts}/command.sh ${entangle_command} $<TARGET_FILE:uses_recording>)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 300)
