# EnTT and glm: the parent project's, else the system's, else a pinned download.

if(NOT TARGET EnTT::EnTT)
    include(FetchContent)
    FetchContent_Declare(EnTT
        GIT_REPOSITORY https://github.com/skypjack/entt.git GIT_TAG v3.16.0
        GIT_SHALLOW ON SYSTEM FIND_PACKAGE_ARGS 3.13...<5 CONFIG GLOBAL)
    FetchContent_MakeAvailable(EnTT)
endif()

if(NOT TARGET glm::glm)
    include(FetchContent)
    FetchContent_Declare(glm
        GIT_REPOSITORY https://github.com/g-truc/glm.git GIT_TAG 1.0.1 GIT_SHALLOW ON
        SYSTEM FIND_PACKAGE_ARGS CONFIG GLOBAL)
    FetchContent_MakeAvailable(glm)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/entangle-libraries.cmake)

foreach(feature IN LISTS entangle_features)
    entangle_find_libraries(${feature} missing)

    # What only this build needs, and no game that links the result.
    if(feature STREQUAL "udp")
        find_path(ENTANGLE_ASIO_INCLUDE_DIR asio.hpp)
        if(NOT ENTANGLE_ASIO_INCLUDE_DIR)
            list(APPEND missing "standalone Asio")
        endif()
    elseif(feature STREQUAL "inspector")
        entangle_find_package(nlohmann_json::nlohmann_json nlohmann_json)
    elseif(feature STREQUAL "command")
        entangle_find_package(CLI11::CLI11 CLI11)
        entangle_find_package(fmt::fmt fmt)
        entangle_find_package(nlohmann_json::nlohmann_json nlohmann_json)
    endif()

    if(missing)
        list(JOIN missing ", " missing)
        string(TOUPPER ENTANGLE_${feature} option)
        message(FATAL_ERROR "${option} needs what was not found: ${missing}. "
            "Install that (docs/installing.md names the packages), or pass -D${option}=OFF.")
    endif()
endforeach()
