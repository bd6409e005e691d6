# A game's project. The script `run` copies it out of the checkout and builds it in several ways.
cmake_minimum_required(VERSION 3.25)
project(consumer VERSION 7 LANGUAGES CXX)

set(COMPONENTS "" CACHE STRING "The optional targets to use")
set(OPTIONAL_COMPONENTS "" CACHE STRING "Those to ask the package for, and do without")
set(FETCH_URL "" CACHE STRING "Where to fetch Entangle from, instead of finding its package")
set(FETCH_TAG "" CACHE STRING "The commit to fetch")
set(OWN_HEADERS "" CACHE STRING "Folders with the game's own copies of EnTT and glm")

if(OWN_HEADERS)
    add_library(own_headers INTERFACE)
    target_include_directories(own_headers INTERFACE ${OWN_HEADERS})
    add_library(EnTT::EnTT ALIAS own_headers)
    add_library(glm::glm ALIAS own_headers)
endif()

# Lists the cache as NAME=VALUE, but for the entries of Entangle and of fetching it.
function(describe_settings result)
    get_cmake_property(names CACHE_VARIABLES)
    list(FILTER names EXCLUDE REGEX "^(ENTANGLE|entangle|FETCHCONTENT|GIT|FIND_PACKAGE_MESSAGE)_")
    set(settings "")
    foreach(name IN LISTS names)
        list(APPEND settings "${name}=${${name}}")
    endforeach()
    set(${result} "${settings}" PARENT_SCOPE)
endfunction()

if(FETCH_URL)
    foreach(component IN LISTS COMPONENTS)
        string(TOUPPER ENTANGLE_${component} option)
        set(${option} ON)
    endforeach()
    enable_testing()
    include(FetchContent)
    FetchContent_Declare(entangle GIT_REPOSITORY ${FETCH_URL} GIT_TAG ${FETCH_TAG})
    describe_settings(before)
    FetchContent_MakeAvailable(entangle)
    describe_settings(after)
    list(REMOVE_ITEM after ${before})
    # Finding another library may leave entries of its own.
    if(after AND NOT COMPONENTS)
        message(FATAL_ERROR "Entangle changed the game's settings: ${after}")
    endif()
else()
    find_package(entangle 1.0 REQUIRED
                 COMPONENTS ${COMPONENTS} OPTIONAL_COMPONENTS ${OPTIONAL_COMPONENTS})
endif()

add_executable(in_memory main.cpp)
target_link_libraries(in_memory PRIVATE entangle::core)

if("udp" IN_LIST COMPONENTS)
    add_executable(over_udp main.cpp)
    target_compile_definitions(over_udp PRIVATE OVER_UDP)
    target_link_libraries(over_udp PRIVATE entangle::udp)
endif()

# Each target must bring all that any of its functions needs.
file(CONFIGURE OUTPUT empty.cpp CONTENT "int main() {}\n")
foreach(component IN LISTS COMPONENTS)
    add_executable(whole_${component} ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(whole_${component} PRIVATE
        $<LINK_LIBRARY:WHOLE_ARCHIVE,entangle::${component}>)
endforeach()
