# Each library hides all that it does not export, so that no two share a function's address.
foreach(name game_types game_network)
    add_library(${name} SHARED libraries/${name}.cpp)
    entangle_configure(${name})
    entangle_skip_optimising(${name})
    target_link_libraries(${name} PRIVATE entangle::core)
    set_target_properties(${name} PROPERTIES
        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    # Then each has its own copy of Entangle too, as on Windows.
    target_link_options(${name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
endforeach()
target_link_libraries(game_network PRIVATE game_types)
entangle_program(shared_libraries libraries/main.cpp)
target_link_libraries(shared_libraries PRIVATE game_network)
add_test(NAME shared_libraries COMMAND shared_libraries)

if(ENTANGLE_UDP)
    entangle_program(crossplay crossplay/main.cpp crossplay/game.cpp crossplay/client.cpp
                     crossplay/server.cpp)
    entangle_skip_optimising(crossplay)
    target_link_libraries(crossplay PRIVATE entangle::udp)

    # Only for the compiler's warnings and clang-tidy; `./dev platforms` builds it its own way.
    add_library(own_asio OBJECT EXCLUDE_FROM_ALL own_asio.cpp)
    entangle_configure(own_asio)
    target_include_directories(own_asio SYSTEM PRIVATE ${ENTANGLE_ASIO_INCLUDE_DIR})
    target_link_libraries(own_asio PRIVATE entangle::core)
endif()

# The few tests that `./dev platforms smoke` builds.
if(ENTANGLE_KIT AND CMAKE_CROSSCOMPILING)
    set(sources support/game support/match support/saves support/observer support/pair
        schema/golden_test schema/kept_export_test server/encode/sharing_test
        world/registry_limits_test addons/kit/engine_test)
    list(TRANSFORM sources REPLACE "(.+)" "../\\1.cpp")
    entangle_program(smoke_tests EXCLUDE_FROM_ALL ${sources})
    target_include_directories(smoke_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(smoke_tests PRIVATE entangle::kit GTest::gmock_main)
endif()
