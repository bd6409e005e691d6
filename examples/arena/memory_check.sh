#!/usr/bin/env bash
# Runs a server with bots in a second process, and fails if the server's memory grows.
# usage: memory_check.sh ARENA [BOTS] [SECONDS]
set -euo pipefail
arena=${1:?usage: memory_check.sh ARENA [BOTS] [SECONDS]}
bots=${2:-64}
seconds=${3:-300}
samples=10
allowed_growth_percent=3

log=$(mktemp)
"$arena" server --port 0 >"$log" &
server=$!
trap 'kill $(jobs -p) 2>/dev/null || true; rm "$log"' EXIT
until port=$(grep -o -m1 -- '--port [0-9]*' "$log"); do
    kill -0 $server
    sleep 0.1
done
"$arena" bots "$bots" 127.0.0.1 --port "${port#* }" --seconds $((seconds + 5)) &
clients=$!

sizes=()
for ((i = 0; i < samples; i++)); do
    sleep $((seconds / samples))
    sizes+=("$(($(ps -o rss= -p $server)))")
    echo "${sizes[i]} KiB resident  $(tail -n1 "$log")"
done
wait $clients

# Buffers reach their working size in the first samples.
settled=${sizes[2]}
growth=$((sizes[samples - 1] - settled))
echo "Growth after the third sample: $growth KiB"
((growth * 100 <= settled * allowed_growth_percent))
