set(core_folders base wire schema mapping connection protocol world server client migration diagnostics
    transports/memory transports/faulty addons/testing)
list(TRANSFORM core_folders APPEND /*.cpp)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${core_folders})
entangle_library(core ${core_sources})
# The installed config adds these two itself: a target that was downloaded cannot be exported.
target_link_libraries(entangle_core PUBLIC $<BUILD_INTERFACE:EnTT::EnTT> $<BUILD_INTERFACE:glm::glm>)

foreach(component IN LISTS entangle_components)
    if(component MATCHES "udp|enet")
        add_subdirectory(transports/${component})
    else()
        add_subdirectory(addons/${component})
    endif()
    target_link_libraries(entangle_${component} PUBLIC entangle::core)
endforeach()
