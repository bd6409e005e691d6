entangle_library(tbb tbb_executor.cpp)
target_link_libraries(entangle_tbb PRIVATE TBB::tbb)
