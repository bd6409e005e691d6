# Each release's folder is a project of its own, which `./dev consumers released` builds against
# the package. This adds what needs the source or the build instead.

if(NOT LINUX)
    return()
endif()
add_test(NAME released_unedited COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unedited.sh)

function(entangle_released release)
    set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})

    # Never built: it gives clang-tidy all the sources as one file. It has no warning flags, since
    # a new warning could not be fixed.
    file(GLOB_RECURSE sources ${folder}/*.cpp)
    add_library(released_${release} OBJECT EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(released_${release} PRIVATE entangle::core)
    set_target_properties(released_${release} PROPERTIES
        CXX_EXTENSIONS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

    # These need every optional library, and would learn nothing more under the sanitizers.
    if(TARGET arena AND TARGET entangle-bench AND ENTANGLE_COMMAND AND ENTANGLE_ENET
       AND CMAKE_BUILD_TYPE STREQUAL Release)
        add_test(NAME released_${release}_programs
                 COMMAND ${folder}/scripts/programs.sh ${PROJECT_BINARY_DIR}/bin)
        add_test(NAME released_${release}_options
                 COMMAND ${folder}/scripts/options.sh ${PROJECT_SOURCE_DIR}
                         "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
                         -DFETCHCONTENT_SOURCE_DIR_ENTT=${entt_SOURCE_DIR})
        set_tests_properties(released_${release}_programs released_${release}_options
                             PROPERTIES TIMEOUT 300)
    endif()
endfunction()

entangle_released(1.0)
