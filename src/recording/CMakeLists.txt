find_package(Threads REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

file(GLOB recording_sources CONFIGURE_DEPENDS *.cpp)
entangle_library(recording ${recording_sources})
target_include_directories(entangle_recording SYSTEM PRIVATE
    ${ZSTD_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(entangle_recording PUBLIC entangle::core PRIVATE
    ${ZSTD_LIBRARY} ${XXHASH_LIBRARY} Threads::Threads)
