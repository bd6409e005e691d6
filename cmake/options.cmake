# Read before project(), which is where vcpkg installs the features of its manifest.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}" top_level)

option(ENTANGLE_UDP "Build entangle::udp (needs Asio and OpenSSL)" ${top_level})
option(ENTANGLE_ENET "Build entangle::enet (needs ENet)" OFF)
option(ENTANGLE_TBB "Build entangle::tbb (needs oneTBB)" OFF)
option(ENTANGLE_KIT "Build entangle::kit (needs Bullet)" OFF)
option(ENTANGLE_INSPECTOR
       "Build entangle::inspector (needs cpp-httplib, prometheus-cpp and nlohmann-json)" OFF)
option(ENTANGLE_RECORDING "Build entangle::recording (needs zstd and xxHash)" OFF)
option(ENTANGLE_MESH "Build entangle::mesh (needs NATS's C client and OpenSSL)" OFF)
option(ENTANGLE_COMMAND
       "Build the entangle command (needs ENTANGLE_RECORDING, CLI11, fmt and nlohmann-json)" OFF)
option(ENTANGLE_INSTALL "Add the install rules" ${top_level})

# For work on Entangle itself. The presets set them.
if(top_level)
    option(ENTANGLE_DEVELOP "Build the tests, examples and benchmarks" OFF)
    option(ENTANGLE_STRICT "Compile with strict warnings as errors" OFF)
    option(ENTANGLE_LIBFUZZER "Link entangle-fuzz with libFuzzer" OFF)
endif()

if(ENTANGLE_COMMAND AND NOT ENTANGLE_RECORDING)
    message(FATAL_ERROR "ENTANGLE_COMMAND needs ENTANGLE_RECORDING too.")
endif()

set(entangle_known_components udp enet tbb kit inspector recording mesh)

# The optional libraries to build, and those with the command.
set(entangle_components "")
foreach(component IN LISTS entangle_known_components)
    string(TOUPPER ENTANGLE_${component} option)
    if(${option})
        list(APPEND entangle_components ${component})
    endif()
endforeach()
set(entangle_features ${entangle_components})
if(ENTANGLE_COMMAND)
    list(APPEND entangle_features command)
endif()

if(top_level)
    list(APPEND VCPKG_MANIFEST_FEATURES ${entangle_features})
    if(ENTANGLE_DEVELOP)
        list(APPEND VCPKG_MANIFEST_FEATURES tests)
    endif()
endif()
