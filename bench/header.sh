#!/usr/bin/env bash
# Measures what the main header adds to the compile time of a file that has EnTT's registry and glm.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/.." && pwd)
rounds=11
most_percent=50

case $* in
    '') format='%s: %.2f s without, %.2f s with, %+.0f%%\n' ;;
    --json) format='{"compiler":"%s","seconds_without":%.3f,"seconds_with":%.3f,"percent":%.1f}\n' ;;
    *)
        echo "usage: ./dev bench header [--json]" >&2
        exit 2
        ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
printf '#include <%s>\n' entt/entity/registry.hpp glm/glm.hpp >without.cpp
printf '#include <%s>\n' entangle/entangle.hpp | cat without.cpp - >with.cpp

median() {
    sort -n "$1" | sed -n "$((rounds / 2 + 1))p"
}

status=0
TIMEFORMAT=%3U
for compiler in g++ clang++-19; do
    rm -f ./*.seconds
    # In turns, so that a change in the machine's load falls on both alike.
    for ((round = 0; round < rounds; ++round)); do
        for file in without with; do
            { time $compiler -std=c++20 -O2 -I"$root/include" -isystem "$root/.deps/entt/include" \
                -c $file.cpp 2>&3; } 3>&2 2>>$file.seconds
        done
    done
    awk -v format="$format" -v compiler=$compiler -v most=$most_percent \
        -v without="$(median without.seconds)" -v with="$(median with.seconds)" 'BEGIN {
            percent = 100 * (with / without - 1)
            printf format, compiler, without, with, percent
            exit percent > most
        }' || status=1
done
((status == 0)) || echo "The header adds more than $most_percent%." >&2
exit $status
