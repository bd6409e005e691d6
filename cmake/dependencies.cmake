# EnTT and glm: the parent project's, else the system's, else a pinned download.
include(FetchContent)

if(NOT TARGET EnTT::EnTT)
    FetchContent_Declare(EnTT
        GIT_REPOSITORY https://github.com/skypjack/entt.git GIT_TAG v3.16.0 GIT_SHALLOW ON
        SYSTEM FIND_PACKAGE_ARGS 3.16 CONFIG GLOBAL)
    FetchContent_MakeAvailable(EnTT)
endif()

if(NOT TARGET glm::glm)
    FetchContent_Declare(glm
        GIT_REPOSITORY https://github.com/g-truc/glm.git GIT_TAG 1.0.1 GIT_SHALLOW ON
        SYSTEM FIND_PACKAGE_ARGS CONFIG GLOBAL)
    FetchContent_MakeAvailable(glm)
endif()
