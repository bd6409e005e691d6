find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
entangle_program(entangle-sim ${sources})
target_include_directories(entangle-sim PRIVATE .)
target_link_libraries(entangle-sim PRIVATE
    entangle::core CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Optimising the oracle further costs more time than a run saves.
target_compile_options(entangle-sim PRIVATE -O1)

add_test(NAME simulator COMMAND entangle-sim sim --seeds 1..200)

# Corners that the first 200 seeds miss: the rate at its least, and more inputs than fit a datagram.
foreach(seed 329 938 1870 4980)
    add_test(NAME simulator_${seed} COMMAND entangle-sim sim --seeds ${seed}..${seed})
endforeach()
