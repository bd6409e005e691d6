# What `cpack` makes: a tarball, or with `-G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_VENDOR "The Entangle authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
string(TOLOWER entangle-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_DESCRIPTION "\
Headers, static libraries and a CMake config that make an EnTT game multiplayer.
The game supplies EnTT ${entangle_entt_version}, which Debian 12 lacks: see
/usr/share/doc/entangle/docs/installing.md.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_PACKAGE_NAME libentangle-dev)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# The core needs glm, and the command its shared libraries. A game may do without all the rest.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libglm-dev)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(debian_udp "libssl-dev (>= 3)")
set(debian_enet libenet-dev)
set(debian_tbb "libtbb-dev (>= 2021)")
set(debian_kit libbullet-dev)
set(debian_inspector libcpp-httplib-dev prometheus-cpp-dev pkg-config)
set(debian_recording libzstd-dev libxxhash-dev)
set(debian_mesh libnats-dev "libssl-dev (>= 3)")
set(recommended "")
foreach(component IN LISTS entangle_components)
    list(APPEND recommended ${debian_${component}})
endforeach()
list(REMOVE_DUPLICATES recommended)
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

include(CPack)
