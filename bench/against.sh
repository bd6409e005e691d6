#!/usr/bin/env bash
# usage: against.sh RELEASED_PROGRAM PROGRAM [--turns N] BENCHMARK [ARGUMENT...] [-- ARGUMENT...]
# Runs a benchmark on two builds in turns, and prints one line of JSON with the medians. The
# arguments after `--` are not given to the released build.
set -euo pipefail
released=$1 program=$2 turns=5
shift 2
if [[ ${1:-} == --turns ]]; then
    turns=$2
    shift 2
fi
arguments=()
while (($#)) && [[ $1 != -- ]]; do
    [[ $1 == --json ]] || arguments+=("$1")
    shift
done

for ((turn = 0; turn < turns; turn++)); do
    "$released" "${arguments[@]}" --json
    "$program" "${arguments[@]}" "${@:2}" --json
done | jq --slurp --compact-output '
    def median: sort | .[length / 2 | floor];
    def bytes: .bytes_per_client_tick // .udp_bytes_per_client_tick;
    [range(0; length; 2) as $turn | .[$turn:$turn + 2]] |
    {released_ms: map(.[0].cpu_ms_per_tick) | median,
     ms: map(.[1].cpu_ms_per_tick) | median,
     time_ratio: map(.[1].cpu_ms_per_tick / .[0].cpu_ms_per_tick) | median,
     released_bytes: (.[0][0] | bytes),
     bytes: (.[0][1] | bytes)} +
    if .[0][1] | has("game_thread_ms_per_tick") then
        {game_thread_ratio: map(.[1].game_thread_ms_per_tick / .[0].cpu_ms_per_tick) | median}
    else {} end'
