find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_program(NATS_SERVER nats-server PATHS /usr/sbin REQUIRED)

# The tests start NATS with this too.
add_library(mesh_processes STATIC process.cpp)
entangle_configure(mesh_processes)
entangle_skip_optimising(mesh_processes)
target_include_directories(mesh_processes PUBLIC .)
target_compile_definitions(mesh_processes PRIVATE NATS_SERVER="${NATS_SERVER}")
target_link_libraries(mesh_processes PUBLIC nlohmann_json::nlohmann_json)

entangle_program(entangle-mesh audit.cpp fleet.cpp game.cpp main.cpp server.cpp show.cpp)
target_link_libraries(entangle-mesh PRIVATE
    mesh_processes entangle::inspector entangle::mesh entangle::udp CLI11::CLI11 fmt::fmt)
if(NOT MSVC)
    # Optimising the option parser takes longer than compiling the whole game.
    set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
    target_compile_options(entangle-mesh PRIVATE -O1)
endif()

# A server is killed, and then NATS.
add_test(NAME example_mesh COMMAND entangle-mesh --servers 3 --bots 6 --seconds 14 --chaos)
set_tests_properties(example_mesh PROPERTIES TIMEOUT 180)
