find_package(GTest REQUIRED)

# Declares a test program from every source file in the given folders.
function(entangle_tests name)
    list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    entangle_program(${name} ${sources})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name} PRIVATE entangle::core GTest::gmock_main)
    # Optimising test bodies takes far longer than running them.
    entangle_skip_optimising(${name})
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
    # With GoogleTest in two DLLs, a program can find none of its tests, and pass.
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from")
endfunction()

find_package(Threads REQUIRED)
entangle_tests(core_tests
    support base wire schema connection protocol world server server/* client/* mapping migration
    diagnostics transports/memory)
target_link_libraries(core_tests PRIVATE Threads::Threads)
find_package(rapidcheck)
if(rapidcheck_FOUND)
    target_link_libraries(core_tests PRIVATE rapidcheck)
else()
    message(STATUS "Leaving out the property tests, which need RapidCheck")
    set_source_files_properties(wire/properties_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
if(ENTANGLE_INSPECTOR)
    target_sources(core_tests PRIVATE addons/inspector/inspector_test.cpp)
    set_source_files_properties(addons/inspector/inspector_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_link_libraries(core_tests PRIVATE
        entangle::inspector entangle_needs::httplib nlohmann_json::nlohmann_json)
endif()

if(TARGET command_parts)
    file(GLOB recording_tests CONFIGURE_DEPENDS addons/recording/*.cpp)
    target_sources(core_tests PRIVATE ${recording_tests})
    target_link_libraries(core_tests PRIVATE command_parts)
    add_test(NAME static_save_file COMMAND core_tests --gtest_filter=StaticSaveFile.*)
    set_tests_properties(static_save_file PROPERTIES FAIL_REGULAR_EXPRESSION " 0 tests from;SKIPPED")
    set_source_files_properties(addons/recording/command_test.cpp PROPERTIES
        COMPILE_DEFINITIONS KEPT_RECORDINGS="${CMAKE_CURRENT_SOURCE_DIR}/addons/recording/kept")
    if(UNIX AND NOT CMAKE_CROSSCOMPILING)
        add_test(NAME command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/addons/recording/command.sh
                 ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
    endif()
endif()

set(transport_folders transports transports/faulty)
set(transport_libraries)
if(ENTANGLE_UDP)
    list(APPEND transport_folders transports/udp)
    list(APPEND transport_libraries entangle::udp OpenSSL::Crypto)
endif()
if(ENTANGLE_ENET)
    list(APPEND transport_folders transports/enet)
    list(APPEND transport_libraries entangle::enet)
endif()
entangle_tests(transport_tests ${transport_folders})
target_link_libraries(transport_tests PRIVATE ${transport_libraries})
if(WIN32)
    target_compile_definitions(transport_tests PRIVATE NOMINMAX)
    target_link_libraries(transport_tests PRIVATE ws2_32)
endif()
if(ENTANGLE_UDP AND LINUX)
    add_test(NAME private_asio COMMAND ${CMAKE_NM} --defined-only --extern-only
             $<TARGET_FILE:entangle_udp>)
    set_tests_properties(private_asio PROPERTIES
        PASS_REGULAR_EXPRESSION entangle_io FAIL_REGULAR_EXPRESSION "(N[KS]*|Z|[ ])[0-9]*asio")
endif()
add_subdirectory(platforms)

# The manual quotes only code that compiles.
file(GLOB snippets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/snippets/*.cpp)
add_library(doc_snippets OBJECT ${snippets})
entangle_configure(doc_snippets)
target_link_libraries(doc_snippets PRIVATE entangle::core)
entangle_skip_optimising(doc_snippets)
# A game with -Wextra can name only some settings without a warning if every one has a default.
target_compile_options(doc_snippets PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-Wmissing-field-initializers>)
add_test(NAME doc_excerpts COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/doc_excerpts.cmake)

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

add_subdirectory(released)

if(ENTANGLE_RECORDING AND TARGET mesh_processes)
    entangle_tests(mesh_tests addons/mesh)
    target_link_libraries(mesh_tests PRIVATE sim_realm mesh_processes entangle::recording entangle::udp)
    target_compile_definitions(mesh_tests PRIVATE
        KEPT_WORLDS="${CMAKE_CURRENT_SOURCE_DIR}/addons/mesh/kept")
endif()

if(TARGET bench_parts)
    entangle_tests(bench_tests bench addons/tbb)
    target_link_libraries(bench_tests PRIVATE bench_parts entangle::tbb)
endif()

if(TARGET arena_game)
    entangle_tests(kit_tests addons/kit arena)
    target_link_libraries(kit_tests PRIVATE arena_game)
    if(TARGET arena AND UNIX AND NOT CMAKE_CROSSCOMPILING)
        foreach(script world behind)
            add_test(NAME arena_${script}
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arena/${script}.sh $<TARGET_FILE:arena>)
        endforeach()
    endif()
elseif(ENTANGLE_KIT)
    entangle_tests(kit_tests addons/kit)
    target_link_libraries(kit_tests PRIVATE entangle::kit)
endif()
