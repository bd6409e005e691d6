# Fails unless includes point one way: a folder of src/ includes only folders that come before it,
# and public headers, examples and snippets include nothing from src/.
cmake_minimum_required(VERSION 3.25)

set(core base wire schema world connection interest replication prediction session diagnosis host
    link testing)
# What a folder must not know of, though it comes earlier.
set(connection_shuns schema world)
set(interest_shuns connection)

file(GLOB folders RELATIVE "${ROOT}/src" "${ROOT}/src/*")
list(REMOVE_ITEM folders CMakeLists.txt)

# Reports each include in `where` of a folder that is not among the remaining arguments.
function(check where)
    file(GLOB_RECURSE sources "${ROOT}/${where}/*.[ch]pp")
    if(NOT sources)
        message(SEND_ERROR "No source found in ${where}")
    endif()
    foreach(source IN LISTS sources)
        file(STRINGS "${source}" includes REGEX "^# *include")
        foreach(include IN LISTS includes)
            string(REGEX MATCH "[\"<]([a-z.]+)/" ignored "${include}")
            set(folder "${CMAKE_MATCH_1}")
            # Some libraries share a folder's name, but those are included in angle brackets.
            if(include MATCHES "\"" AND (folder IN_LIST folders OR folder STREQUAL "..")
               AND NOT folder IN_LIST ARGN)
                message(SEND_ERROR "${source} may not have ${include}")
            endif()
        endforeach()
    endforeach()
endfunction()

foreach(folder IN LISTS folders)
    # An optional library may use the whole core, and no other optional library.
    list(FIND core ${folder} place)
    list(SUBLIST core 0 ${place} allowed)
    list(REMOVE_ITEM allowed ${${folder}_shuns})
    check(src/${folder} ${folder} ${allowed})
endforeach()

foreach(outside include examples docs/snippets)
    check(${outside})
endforeach()
