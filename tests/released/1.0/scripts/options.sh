#!/usr/bin/env bash
# The CMake options, by configuring only. Arguments: Entangle's source folder, then any for cmake.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
source_folder=$1
arguments=(-G Ninja "${@:2}")

# has_target FOLDER TARGET
has_target() {
    ninja -C "$1" -t query "$2" >/dev/null 2>&1
}

# At the top level, UDP and the install rules are on.
exits 0 cmake -S "$source_folder" -B top "${arguments[@]}"
for option in UDP INSTALL; do
    printed "ENTANGLE_$option:BOOL=ON" top/CMakeCache.txt
done
has_target top install || fail "the top-level project has no install rules"

mkdir game
cat >game/CMakeLists.txt <<'TEXT'
cmake_minimum_required(VERSION 3.25)
project(game LANGUAGES CXX)
add_subdirectory(${SOURCE_FOLDER} library)
set(targets "")
foreach(name core udp enet tbb kit inspector recording)
    if(TARGET entangle::${name})
        list(APPEND targets ${name})
    endif()
endforeach()
message(STATUS "targets: <${targets}>")
TEXT

# subproject CMAKE_ARGUMENT...
subproject() {
    exits 0 cmake -S game -B sub -DSOURCE_FOLDER="$source_folder" "${arguments[@]}" "$@"
}

subproject
printed '<core>'
! has_target sub install || fail "a subproject has install rules"

# Each option adds its own target to those before.
targets=core
for name in udp enet tbb kit inspector recording; do
    subproject "-DENTANGLE_${name^^}=ON"
    targets+=";$name"
    printed "<$targets>"
done
! has_target sub entangle || fail "the command is built without ENTANGLE_COMMAND"

subproject -DENTANGLE_COMMAND=ON -DENTANGLE_INSTALL=ON
has_target sub entangle || fail "ENTANGLE_COMMAND does not build the command"
has_target sub install || fail "ENTANGLE_INSTALL adds no install rules"
grep -rqF '"command"' --include=cmake_install.cmake sub || fail "no install component 'command'"

for feature in udp enet tbb kit inspector recording command; do
    exits 0 jq -e ".features.$feature" "$source_folder/vcpkg.json"
done
