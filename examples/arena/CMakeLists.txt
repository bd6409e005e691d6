find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(imgui REQUIRED IMPORTED_TARGET imgui)

# The game itself needs no socket and no window.
file(GLOB game_sources CONFIGURE_DEPENDS game/*.cpp)
add_library(arena_game STATIC ${game_sources})
entangle_configure(arena_game)
target_include_directories(arena_game PUBLIC .)
target_link_libraries(arena_game PUBLIC entangle::kit entangle::recording)

file(GLOB program_sources CONFIGURE_DEPENDS main.cpp commands/*.cpp window/*.cpp)
entangle_program(arena ${program_sources})
target_link_libraries(arena PRIVATE arena_game entangle::inspector entangle::udp
    CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json SDL2::SDL2 PkgConfig::imgui Threads::Threads)
if(NOT MSVC)
    # Optimising the option parser takes longer than compiling the whole game.
    set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_test(NAME arena_demo COMMAND arena demo --headless --seconds 3 --bots 2
         --record demo.entrec --overwrite)
