find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# The parts that have tests.
add_library(bench_parts STATIC
    input/link_trace.cpp input/motion_trace.cpp input/table.cpp
    scene/asteroids.cpp scene/check.cpp scene/crowd.cpp scene/exchange.cpp scene/model.cpp
    scene/shots.cpp)
entangle_configure(bench_parts)
target_include_directories(bench_parts PUBLIC .)
target_link_libraries(bench_parts PUBLIC entangle::core fmt::fmt PkgConfig::xxhash)

file(GLOB runs CONFIGURE_DEPENDS runs/*.cpp play/*.cpp costs/*.cpp live/*.cpp survival/*.cpp
    town/*.cpp football/*.cpp mesh/*.cpp)
entangle_program(entangle-bench commands.cpp main.cpp meter.cpp report.cpp scene/runner.cpp ${runs})
target_link_libraries(entangle-bench PRIVATE
    bench_parts entangle::inspector entangle::kit entangle::mesh entangle::recording entangle::tbb
    entangle::udp mesh_processes CLI11::CLI11 entangle_needs::httplib nlohmann_json::nlohmann_json)
# It runs in virtual time, and counts no time of the machine's.
add_test(NAME crossings COMMAND entangle-bench crossings --crossings 50)

# Most of each file's compile time is EnTT's, so they are compiled together.
set_target_properties(bench_parts entangle-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Optimising the option parser fully is slow. But the linker keeps the first copy of each template,
# so with -O0 timed code would get these files' std::string.
set_source_files_properties(commands.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O1)
