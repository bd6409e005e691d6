# Settings for every target of this project. None of them reaches a consumer.
function(entangle_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
    if(MSVC)
        target_compile_options(${target} PRIVATE /utf-8)
    else()
        # Fused multiply-add would round differently from one processor to the next.
        target_compile_options(${target} PRIVATE -ffp-contract=off)
        # Vectors pass only between functions that are inlined, so no calling convention applies.
        target_compile_options(${target} PRIVATE -Wno-psabi)
    endif()
    if(NOT MSVC AND CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "86|AMD64"
       AND NOT EMSCRIPTEN)
        # The x87 unit keeps more digits than a float has, and so rounds as no other processor does.
        target_compile_options(${target} PRIVATE -msse2 -mfpmath=sse)
    endif()
    if(WIN32)
        # A unity file of EnTT's templates has more sections than a plain object file holds.
        target_compile_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/bigobj,-Wa$<COMMA>-mbig-obj>)
    endif()
    if(ENTANGLE_STRICT)
        target_compile_options(${target} PRIVATE
            -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast
            -Wnon-virtual-dtor -Woverloaded-virtual -Wno-missing-field-initializers -Werror)
    endif()
    # GCC takes the sources that a unity file includes for headers.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# For a target that would take longer to optimise than it ever runs.
function(entangle_skip_optimising target)
    target_compile_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/Od,-O0>)
endfunction()

# For a target whose third-party headers throw and use RTTI, which a game may turn off everywhere.
function(entangle_use_exceptions target)
    target_compile_options(${target} PRIVATE "$<IF:$<BOOL:${MSVC}>,/EHsc;/GR,-fexceptions;-frtti>")
endfunction()

# Declares entangle::<name> from the given sources.
function(entangle_library name)
    add_library(entangle_${name} STATIC ${ARGN})
    add_library(entangle::${name} ALIAS entangle_${name})
    entangle_configure(entangle_${name})
    set_target_properties(entangle_${name} PROPERTIES
        EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
    # Most of each file's compile time is EnTT's, so they are compiled together. A preset says how.
    if(NOT (ENTANGLE_DEVELOP AND CMAKE_UNITY_BUILD))
        set_target_properties(entangle_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
    endif()
    # Otherwise GCC inlines no function of position-independent code into another.
    target_compile_options(entangle_${name} PRIVATE
        $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
    target_include_directories(entangle_${name}
        PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# Declares a program, which lands in bin/ of the build folder.
function(entangle_program name)
    add_executable(${name} ${ARGN})
    entangle_configure(${name})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
