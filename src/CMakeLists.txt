file(GLOB core_sources CONFIGURE_DEPENDS
    base/*.cpp wire/*.cpp schema/*.cpp world/*.cpp connection/*.cpp interest/*.cpp replication/*.cpp
    prediction/*.cpp session/*.cpp diagnosis/*.cpp host/*.cpp link/*.cpp testing/*.cpp)
entangle_library(core ${core_sources})
# The installed config adds these two itself: a target that was downloaded cannot be exported.
target_link_libraries(entangle_core PUBLIC $<BUILD_INTERFACE:EnTT::EnTT> $<BUILD_INTERFACE:glm::glm>)

foreach(component IN LISTS entangle_components)
    add_subdirectory(${component})
    target_link_libraries(entangle_${component} PUBLIC entangle::core)
endforeach()
