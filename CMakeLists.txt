cmake_minimum_required(VERSION 3.25)
project(entangle VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Replication, prediction and interpolation for EnTT games")

option(ENTANGLE_UDP "Build entangle::udp (needs Asio and OpenSSL)" ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_ENET "Build entangle::enet (needs ENet)" ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_TBB "Build entangle::tbb (needs oneTBB)" ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_KIT "Build entangle::kit (needs Bullet)" ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_INSPECTOR
       "Build entangle::inspector (needs cpp-httplib, prometheus-cpp and nlohmann-json)"
       ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_RECORDING "Build entangle::recording (needs zstd and xxHash)"
       ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_COMMAND "Build the entangle command (needs CLI11, fmt and nlohmann-json)"
       ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_DEVELOP "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ENTANGLE_STRICT "Compile with strict warnings as errors" OFF)
option(ENTANGLE_LIBFUZZER "Link entangle-fuzz with libFuzzer, as the fuzz preset does" OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
if(ENTANGLE_COMMAND AND ENTANGLE_RECORDING)
    add_subdirectory(tools)
endif()

if(ENTANGLE_DEVELOP)
    enable_testing()
    add_subdirectory(examples)
    if(ENTANGLE_UDP AND ENTANGLE_TBB AND ENTANGLE_INSPECTOR AND LINUX)
        add_subdirectory(bench)
    endif()

    add_subdirectory(tests)
    # The soak measures the heap through glibc.
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
        add_subdirectory(sim)
        if(ENTANGLE_UDP AND TARGET command_parts)
            add_subdirectory(fuzz)
        endif()
    endif()
endif()
