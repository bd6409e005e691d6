cmake_minimum_required(VERSION 3.25)

include(cmake/options.cmake)
project(entangle VERSION 1.0.0 LANGUAGES CXX
        DESCRIPTION "Replication, prediction and interpolation for EnTT games")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
if(ENTANGLE_COMMAND)
    add_subdirectory(tools)
endif()

if(ENTANGLE_INSTALL)
    include(cmake/install.cmake)
    if(PROJECT_IS_TOP_LEVEL)
        include(cmake/package.cmake)
    endif()
endif()

if(ENTANGLE_DEVELOP)
    enable_testing()
    add_subdirectory(examples)
    if(ENTANGLE_UDP AND ENTANGLE_TBB AND ENTANGLE_INSPECTOR AND ENTANGLE_KIT AND ENTANGLE_MESH
       AND LINUX)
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
