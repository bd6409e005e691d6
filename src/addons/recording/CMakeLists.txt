file(GLOB_RECURSE recording_sources CONFIGURE_DEPENDS *.cpp)
entangle_library(recording ${recording_sources})
target_link_libraries(entangle_recording PRIVATE
    entangle_needs::zstd entangle_needs::xxhash Threads::Threads)
