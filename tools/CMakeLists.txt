add_library(command_parts STATIC dump.cpp info.cpp printable.cpp profile.cpp saves.cpp
    schema_diff.cpp)
entangle_configure(command_parts)
target_include_directories(command_parts PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(command_parts PUBLIC entangle::recording fmt::fmt nlohmann_json::nlohmann_json)

entangle_program(entangle main.cpp)
target_link_libraries(entangle PRIVATE command_parts CLI11::CLI11)
target_compile_definitions(entangle PRIVATE ENTANGLE_VERSION="${PROJECT_VERSION}")
# Optimising the option parser takes longer than compiling all the rest.
entangle_skip_optimising(entangle)

entangle_use_exceptions(command_parts)
entangle_use_exceptions(entangle)
