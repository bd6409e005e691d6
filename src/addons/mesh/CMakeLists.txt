file(GLOB_RECURSE mesh_sources CONFIGURE_DEPENDS *.cpp)
entangle_library(mesh ${mesh_sources})
target_link_libraries(entangle_mesh PRIVATE entangle_needs::nats OpenSSL::Crypto Threads::Threads)
