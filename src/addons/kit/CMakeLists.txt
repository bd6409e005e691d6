file(GLOB_RECURSE kit_sources CONFIGURE_DEPENDS *.cpp)
entangle_library(kit ${kit_sources})
target_link_libraries(entangle_kit PRIVATE entangle_needs::bullet)
