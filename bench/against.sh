#!/usr/bin/env bash
# usage: against.sh RELEASED_PROGRAM PROGRAM [--turns N] BENCHMARK [ARGUMENT...]
# Runs a benchmark on two builds in turns, and prints one line of JSON with the medians.
set -euo pipefail
released=$1 program=$2 turns=5
shift 2
if [[ ${1:-} == --turns ]]; then
    turns=$2
    shift 2
fi
arguments=()
for argument in "$@"; do
    [[ $argument == --json ]] || arguments+=("$argument")
done

for ((turn = 0; turn < turns; turn++)); do
    "$released" "${arguments[@]}" --json
    "$program" "${arguments[@]}" --json
done | jq --slurp --compact-output '
    def median: sort | .[length / 2 | floor];
    [range(0; length; 2) as $turn | .[$turn:$turn + 2]] |
    {released_ms: map(.[0].cpu_ms_per_tick) | median,
     ms: map(.[1].cpu_ms_per_tick) | median,
     time_ratio: map(.[1].cpu_ms_per_tick / .[0].cpu_ms_per_tick) | median,
     released_bytes: .[0][0].bytes_per_client_tick,
     bytes: .[0][1].bytes_per_client_tick}'
