include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/entangle)
# GNUInstallDirs names this after whichever project included it first.
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/entangle)

# The libraries hold compiled code of the EnTT that they are built with, so a game needs the same.
# A parent project's target has no version, so that is read from the headers.
get_target_property(entt_folders EnTT::EnTT INTERFACE_INCLUDE_DIRECTORIES)
string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" entt_folders "${entt_folders}")
find_file(entt_version_header entt/config/version.h HINTS ${entt_folders}
          NO_CACHE NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(READ ${entt_version_header} entt_header)
string(REGEX MATCH "MAJOR ([0-9]+).*define ENTT_VERSION_MINOR ([0-9]+)" unused "${entt_header}")
set(entangle_entt_version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
math(EXPR entt_digits "${CMAKE_MATCH_1} * 100 + ${CMAKE_MATCH_2}")
math(EXPR entt_next_minor "${CMAKE_MATCH_2} + 1")
set(entangle_entt_range ${entangle_entt_version}...<${CMAKE_MATCH_1}.${entt_next_minor})
# With this the headers refuse another EnTT, even one that CMake knows no version of.
target_compile_definitions(entangle_core PUBLIC ENTANGLE_PACKAGED_ENTT=${entt_digits})

# A file for each target, so that a game loads only those it asks for.
foreach(component core ${entangle_components})
    # Debug and optimised libraries can share a prefix, as MSVC's runtimes require.
    set_target_properties(entangle_${component} PROPERTIES DEBUG_POSTFIX _debug)
    install(TARGETS entangle_${component} EXPORT entangle-${component}-targets
            ARCHIVE COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT entangle-${component}-targets NAMESPACE entangle::
            DESTINATION ${config_folder} COMPONENT library)
endforeach()
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)

configure_file(cmake/entangle-config.cmake.in package/entangle-config.cmake @ONLY)
write_basic_package_version_file(package/entangle-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/entangle-libraries.cmake
              ${PROJECT_BINARY_DIR}/package/entangle-config.cmake
              ${PROJECT_BINARY_DIR}/package/entangle-config-version.cmake
        DESTINATION ${config_folder} COMPONENT library)

install(FILES LICENSE DESTINATION ${doc_folder} COMPONENT library)
# The manual links to the examples.
install(FILES README.md DESTINATION ${doc_folder} COMPONENT manual)
install(DIRECTORY docs examples DESTINATION ${doc_folder} COMPONENT manual PATTERN build EXCLUDE)

if(ENTANGLE_COMMAND)
    install(TARGETS entangle COMPONENT command)
endif()
