find_package(GTest REQUIRED)

# Declares a test program from every source file in the given folders.
function(entangle_tests name)
    list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    entangle_program(${name} ${sources})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name} PRIVATE entangle::core GTest::gmock GTest::gtest_main)
    # Optimising test bodies takes far longer than running them.
    target_compile_options(${name} PRIVATE -O0)
    entangle_precompile(${name} <gmock/gmock.h> <entt/entity/registry.hpp> <glm/glm.hpp>)
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

entangle_tests(transport_tests link)
