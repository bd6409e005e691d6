# Today's scenes on the library of an earlier release, whose source is in RELEASE. `./dev bench
# against` builds this.
cmake_minimum_required(VERSION 3.25)
project(entangle_released_bench LANGUAGES CXX)

set(ENTANGLE_TBB ON)
set(ENTANGLE_UDP ON)
add_subdirectory(${RELEASE} release EXCLUDE_FROM_ALL)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

file(GLOB parts CONFIGURE_DEPENDS ../input/*.cpp ../scene/*.cpp)
add_executable(entangle-bench main.cpp ../commands.cpp ../meter.cpp ../report.cpp ${parts}
    ../runs/asteroids.cpp ../runs/present.cpp ../runs/scene.cpp ../runs/trace.cpp)
entangle_configure(entangle-bench)
target_include_directories(entangle-bench PRIVATE ..)
target_link_libraries(entangle-bench PRIVATE entangle::core entangle::tbb entangle::udp
    CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::xxhash)
set_target_properties(entangle-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(../commands.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O1)
