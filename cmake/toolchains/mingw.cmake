# Cross-compiles for 64-bit Windows with Debian's MinGW-w64, and runs the tests in Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
# The programs need none of the compiler's DLLs.
foreach(kind EXE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT -static)
endforeach()
# Nothing of the host's may be found: its headers are not those of Windows.
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
