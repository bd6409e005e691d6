file(GLOB core_sources CONFIGURE_DEPENDS
    wire/*.cpp schema/*.cpp world/*.cpp connection/*.cpp interest/*.cpp replication/*.cpp
    prediction/*.cpp session/*.cpp diagnosis/*.cpp host/*.cpp link/*.cpp testing/*.cpp)
entangle_library(core ${core_sources})
target_link_libraries(entangle_core PUBLIC EnTT::EnTT glm::glm)

if(ENTANGLE_UDP)
    add_subdirectory(udp)
endif()

if(ENTANGLE_ENET)
    add_subdirectory(enet)
endif()

if(ENTANGLE_TBB)
    add_subdirectory(tbb)
endif()

if(ENTANGLE_INSPECTOR)
    add_subdirectory(inspector)
endif()

if(ENTANGLE_RECORDING)
    add_subdirectory(recording)
endif()

if(ENTANGLE_KIT)
    add_subdirectory(kit)
endif()
