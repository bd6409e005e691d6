#!/usr/bin/env bash
# Runs `arena server --world` through a stop and a crash. Argument: the arena.
set -euo pipefail
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill -KILL "$server" || true; rm -rf "$work"' EXIT
cd "$work"
serve=("$1" server --listen 127.0.0.1 --port 0 --bots 1 --world world)

fail() {
    echo "$1: $(<log)"
    exit 1
}

# tick_after WORDS prints the tick in the log's line that starts with them.
tick_after() {
    sed -n "s/^$1 world, at tick \([0-9]*\)\..*/\1/p" log
}

# await COMMAND... tries it for 30 s.
await() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    fail "waited in vain for $*"
}

was_saved_again() {
    ! cmp -s world at-start
}

"${serve[@]}" --seconds 1 --save-every 1000 >log
stopped=$(tick_after 'Saved in')
((stopped > 0)) || fail "the server did not save as it stopped"

: >log
"${serve[@]}" --seconds 90 --save-every 0.2 >log &
server=$!
await grep -q '^Carrying on' log
(($(tick_after 'Carrying on from') == stopped)) || fail "the server did not carry on from $stopped"
cp world at-start
await was_saved_again
kill -KILL "$server"
wait "$server" || true
server=

"${serve[@]}" --seconds 0.1 >log
(($(tick_after 'Carrying on from') > stopped)) || fail "the crash lost what was saved on the way"
