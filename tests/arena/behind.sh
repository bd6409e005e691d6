#!/usr/bin/env bash
# Follows a running match with `arena play --behind`. Argument: the arena.
set -euo pipefail
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill -KILL "$server" || true; rm -rf "$work"' EXIT
cd "$work"
export SDL_VIDEODRIVER=dummy SDL_RENDER_DRIVER=software
arena=$1

# watch ARGUMENT... plays the recording for a moment, and sets `shown` and `recorded` to its ticks.
watch() {
    "$arena" play match --seconds 0.5 "$@" >log
    read -r shown recorded < <(sed -n 's/^Stopped at tick \([0-9]*\) of \([0-9]*\)\.$/\1 \2/p' log)
}

"$arena" server --listen 127.0.0.1 --port 0 --bots 0 --seconds 120 --record match >/dev/null &
server=$!
for _ in {1..300}; do
    [[ -e match ]] && break
    sleep 0.1
done

recorded=0
for _ in {1..60}; do
    watch --behind 1
    ((recorded < 300)) || break
done
((shown >= 120 && shown < recorded)) || { echo "1 s behind: $(<log)" && exit 1; }
watch
((shown < 120)) || { echo "from the start: $(<log)" && exit 1; }
