# shellcheck shell=bash
# The cases of `./dev platforms`. `./dev` sources this file, and lends it its functions.
root=${root:?}
deps=$root/.deps
on_x86_32=(/usr/i686-linux-gnu/lib/ld-linux.so.2 --library-path /usr/i686-linux-gnu/lib)

all_tests='Core, UDP, ENet, kit, recording, simulator, fuzz corpus'
# Each row is also in docs/installing.md, which `platforms` checks.
rows=(
    "| \`x86-32\` | 32-bit x86 Linux, GCC 12 | $all_tests |"
    "| \`arm64\` | ARM64 Linux, GCC 12, under qemu | $all_tests |"
    "| \`libcxx\` | x86-64 Linux, Clang 19 with libc++ | $all_tests, but no property tests |"
    "| \`windows\` | x86-64 Windows, MinGW-w64 GCC 12, in Wine | Core and UDP, but no property tests |"
    "| \`wide-ids\` | 64-bit entity ids; the newest glm, Asio and cpp-httplib; \`GLM_FORCE_QUAT_DATA_XYZW\`, \`ASIO_NO_DEPRECATED\` | $all_tests, inspector |"
    "| \`smoke\` | 32-bit x86 with the ids, glm and macros of \`wide-ids\`; the quick one, for CI | Golden, registry, sharing and Bullet tests |"
    "| \`openssl-3.0\` | OpenSSL 3.0 | UDP |"
    "| \`openssl-3\` | The newest OpenSSL 3 | UDP |"
    "| \`openssl-4\` | The newest OpenSSL 4 | UDP |"
    "| \`openssl-upgrade\` | Built on OpenSSL 3.0, run on the newest 3 | UDP |"
    "| \`own-asio\` | A game with the newest Asio, on an Entangle built with 1.22 | A game over UDP |"
    "| \`crossplay\` | An x86-64 server, with clients on ARM64, 32-bit x86 and Wine | A game over UDP, checked at every update |"
)

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# from_conda FOLDER ARGUMENT...
from_conda() {
    compgen -G "$deps/$1/conda-meta/*.json" >/dev/null || conda_install "$@" ||
        fail "this needs micromamba, mamba or conda, to install ${*:2}"
}

# unpack_debian FOLDER ARCHITECTURE: the libraries for another processor. They are unpacked and not
# installed, so that the system's own packages stay as they are.
unpack_debian() {
    [[ ! -d $deps/$1 ]] || return 0
    local work=$root/build/deps/$1 package
    local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User=root)
    rm -rf "$work"
    mkdir -p "$work/lists/partial" "$deps"
    "${apt[@]}" update >&2
    (cd "$work" && "${apt[@]}" download libglm-dev libasio-dev libssl-dev libenet{-dev,7} \
        libbullet{-dev,3.24} libzstd{-dev,1} libxxhash{-dev,0} libfmt{-dev,9} libcli11-dev \
        nlohmann-json3-dev libgtest-dev libgmock-dev librapidcheck-dev >&2)
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$work/root"
    done
    # Debian keeps the headers that depend on the processor apart.
    cp -r "$work"/root/usr/include/*-linux-gnu/* "$work/root/usr/include"
    # EnTT is only headers, but its package claims to be for 64 bits.
    cp -rL "$deps"/entt/{include,lib} "$work/root/usr"
    find "$work/root" -name EnTTConfigVersion.cmake -exec sed -i 's/"8"/""/' {} +
    mv "$work/root" "$deps/$1"
}

# build_gtest FOLDER CMAKE_ARGUMENT...
build_gtest() {
    [[ ! -d $deps/$1/include/gtest ]] || return 0
    install_packages googletest
    rm -rf "$root/build/deps/googletest"
    install_project /usr/src/googletest "$deps/$1" "${@:2}"
}

prepare_windows() {
    install_packages g++-mingw-w64-x86-64-posix wine wine64
    from_conda openssl-windows --platform win-64 openssl=3
    mkdir -p "$deps/windows/include" "$deps/windows/share/cmake"
    cp -ru /usr/include/{glm,asio,asio.hpp} "$deps/windows/include"
    cp -ru /usr/share/cmake/glm "$deps/windows/share/cmake"
    build_gtest windows --toolchain "$root/cmake/toolchains/mingw.cmake"
    # Wine keeps to the build folder, and neither asks for Mono and Gecko nor adds menu entries.
    export WINEPREFIX=$root/build/wine WINEDEBUG=-all WINEPATH=$deps/openssl-windows/Library/bin
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    # Otherwise Wine's server starts with a test, and CTest waits for it to end too.
    mkdir -p "$WINEPREFIX"
    wineserver --persistent &>/dev/null || true
    trap 'wineserver --kill || true' EXIT
    wineboot --init &>"$WINEPREFIX.log"
}

# prepare PRESET installs all that a build needs.
prepare() {
    provide_entt
    case $1 in
        x86-32)
            install_packages g++-i686-linux-gnu
            unpack_debian x86-32 i386
            ;;
        arm64)
            install_packages g++-aarch64-linux-gnu qemu-user
            unpack_debian arm64 arm64
            ;;
        libcxx)
            install_packages clang-19 libc++-19-dev libc++abi-19-dev
            build_gtest libcxx -DCMAKE_{C_COMPILER=clang-19,CXX_COMPILER=clang++-19} \
                -DCMAKE_CXX_FLAGS=-stdlib=libc++
            ;;
        windows) prepare_windows ;;
        wide-ids) from_conda newest asio glm cpp-httplib zstd ;;
        smoke)
            prepare x86-32
            prepare wide-ids
            rm -rf "$deps/smoke"
            cp -al "$deps/x86-32" "$deps/smoke"
            rm -r "$deps/smoke/usr/include/glm"
            cp -aL "$deps/newest/include/glm" "$deps/smoke/usr/include"
            ;;
        openssl-?) from_conda "$1" "openssl=${1#openssl-}" ;;
    esac
}

# run_ctest PRESET [CTEST_ARGUMENT...]
run_ctest() {
    ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error -j "$(nproc)" "${@:2}" >&2
}

# test_preset PRESET [CTEST_ARGUMENT...]
test_preset() {
    prepare "$1"
    build "$1"
    run_ctest "$@"
}

# test_udp PRESET VERSION: the tests must find that version of OpenSSL when they run.
test_udp() {
    prepare "$1"
    build "$1" transport_tests
    EXPECTED_OPENSSL=$2 run_ctest "$1" -R '^transport_tests$'
}

own_asio() {
    prepare wide-ids
    build release entangle_udp
    local game=$root/build/release/own-asio
    ccache g++ -std=c++20 -I"$root/include" -isystem "$deps/entt/include" \
        -isystem "$deps/newest/include" -c "$root/tests/platforms/own_asio.cpp" -o "$game.o"
    g++ "$game.o" "$root"/build/release/src/{transports/udp/libentangle_udp.a,libentangle_core.a} \
        -lssl -lcrypto -o "$game"
    "$game" >&2
}

crossplay() {
    local preset port fingerprint process processes=()
    for preset in release x86-32 arm64 windows; do
        prepare $preset
        build $preset crossplay
    done
    local built=$root/build
    exec 3< <(exec "$built"/release/bin/crossplay server 3)
    processes+=($!)
    read -r port fingerprint <&3
    local join=(client "$port" "$fingerprint")
    "${on_x86_32[@]}" "$built"/x86-32/bin/crossplay "${join[@]}" &
    processes+=($!)
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$built"/arm64/bin/crossplay "${join[@]}" &
    processes+=($!)
    wine "$built"/windows/bin/crossplay.exe "${join[@]}" &
    processes+=($!)
    for process in "${processes[@]}"; do
        wait "$process" || fail "the platforms did not play together"
    done
}

run_case() {
    case $1 in
        openssl-3.0) test_udp release 3.0. ;;
        openssl-?) test_udp "$1" "${1#openssl-}." ;;
        openssl-upgrade)
            prepare openssl-3
            build release transport_tests
            local newest
            newest=$("$deps/openssl-3/bin/openssl" version | cut -d ' ' -f 2)
            LD_LIBRARY_PATH=$deps/openssl-3/lib EXPECTED_OPENSSL=$newest \
                "$root/build/release/bin/transport_tests" --gtest_brief=1 >&2
            ;;
        smoke)
            prepare smoke
            build smoke smoke_tests entangle_udp
            "${on_x86_32[@]}" "$root/build/smoke/bin/smoke_tests" --gtest_brief=1 >&2
            ;;
        own-asio) own_asio ;;
        crossplay) crossplay ;;
        *) test_preset "$1" ;;
    esac
}

# Prints the row of each case once it has passed.
platforms() {
    local name row names=("$@")
    if [[ ${1:-} == --list ]]; then
        printf '%s\n' "${rows[@]}"
        return
    fi
    (($#)) || mapfile -t names < <(printf '%s\n' "${rows[@]}" | cut -d '`' -f 2)
    for name in "${names[@]}"; do
        [[ ${rows[*]} == *"| \`$name\` | "* ]] || fail "no case '$name'; --list names them"
    done
    for name in "${names[@]}"; do
        row=$(printf '%s\n' "${rows[@]}" | grep -F "| \`$name\` | ")
        run_case "$name"
        grep -qxF "$row" "$root/docs/installing.md" || fail "docs/installing.md lacks: $row"
        echo "$row"
    done
}

windows() {
    test_preset windows "$@"
}
