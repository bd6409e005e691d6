include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/entangle)
# GNUInstallDirs names this after whichever project included it first.
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/entangle)

# With this the headers refuse another EnTT, even one that CMake knows no version of.
string(REPLACE "." "" entt_digits ${entangle_entt_version})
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
