find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The parts that the fuzzer shares.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS game/*.cpp oracle/*.cpp script/*.cpp)
add_library(sim_parts STATIC crash_report.cpp ending.cpp faults.cpp fixture.cpp participant.cpp
    plan.cpp simulation.cpp ${parts})
entangle_configure(sim_parts)
target_include_directories(sim_parts PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sim_parts PUBLIC entangle::core fmt::fmt)

file(GLOB riding CONFIGURE_DEPENDS riding/*.cpp)
entangle_program(entangle-sim main.cpp seeds.cpp soak.cpp ${riding})
target_link_libraries(entangle-sim PRIVATE sim_parts CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising the oracle further costs more time than a run saves.
target_compile_options(sim_parts PRIVATE -O1)
target_compile_options(entangle-sim PRIVATE -O1)

add_test(NAME simulator COMMAND entangle-sim sim --seeds 1..200)

if(ENTANGLE_MESH)
    # The tests of the mesh play this game too.
    add_library(sim_realm STATIC mesh/realm.cpp)
    entangle_configure(sim_realm)
    target_compile_options(sim_realm PRIVATE -O1)
    target_include_directories(sim_realm PUBLIC .)
    target_link_libraries(sim_realm PUBLIC entangle::mesh)

    add_library(sim_mesh OBJECT mesh/audit.cpp mesh/cluster.cpp mesh/host.cpp mesh/seeds.cpp)
    entangle_configure(sim_mesh)
    target_compile_options(sim_mesh PRIVATE -O1)
    target_link_libraries(sim_mesh PUBLIC sim_realm sim_parts nlohmann_json::nlohmann_json)
    target_link_libraries(entangle-sim PRIVATE sim_mesh)
    target_compile_definitions(entangle-sim PRIVATE SIM_HAS_MESH)
    add_test(NAME simulator_mesh COMMAND entangle-sim sim --mesh --seeds 1..40)
    # A hand-off is sent again after a crash, to a server that another has redirected the client to.
    add_test(NAME simulator_mesh_1744 COMMAND entangle-sim sim --mesh --seeds 1744..1744)
endif()

# Corners that the first 200 seeds miss: the rate at its least; more inputs than fit a datagram;
# stale input after a jump back, a stall and a change of owner; a press acknowledged between sends;
# slow senders on trial for loss; healed links that are a little longer than before; a send that
# leaves entities out and is drawn in the same instant; retries in step with both directions' loss;
# a rollback with no tick to replay; much slack given up at once; a packet that a transfer
# overtakes; and two presses for one tick.
foreach(seed 329 938 1870 4980 2401 2584 3844 3541 979 1452 3557 8576 11162 5252 9815
             14078 2564 19676 6775 10179)
    add_test(NAME simulator_${seed} COMMAND entangle-sim sim --plain --seeds ${seed}..${seed})
endforeach()
