#!/usr/bin/env bash
# The flags of the programs that are built but not installed. Argument: the build's bin folder.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
PATH=$1:$PATH
for program in arena entangle entangle-sim entangle-bench; do
    [[ -x $1/$program ]] || fail "no $1/$program"
done
# No window opens.
export SDL_VIDEODRIVER=dummy

ends_with_json() {
    tail -n 1 out | jq -e "$1" >/dev/null || fail "not so: $1, of $(tail -n 1 out)"
}

# offers 'PROGRAM SUBCOMMAND' FLAG...
# For what takes too long to run, or needs a window: the subcommand exists and has these flags.
offers() {
    local words flag
    read -ra words <<<"$1"
    exits 0 "${words[@]}" --help
    printed "$1"
    for flag in "${@:2}"; do
        grep -qE -- "(^|[ ,])$flag([ ,=]|$)" out || fail "$1 has no $flag"
    done
}

exits 0 arena schema arena.schema
! arena schema arena.schema 2>err || fail "a file was replaced without --overwrite"
exits 0 arena schema arena.schema --overwrite

touch demo.entrec
exits 0 arena demo --headless --bots 1 --delay 20 --loss 1 --seconds 0.5 --json \
    --record demo.entrec --overwrite
ends_with_json '.clients == 1 and .values_checked > 0 and .mismatches == 0'
exits 0 entangle schema diff demo.entrec arena.schema

touch server.entrec server.log
arena server --listen 127.0.0.1 --port 0 --key server.key --bots 1 --max-clients 2 --inspect 0 \
    --record server.entrec --overwrite --seconds 120 >server.log 2>&1 &
server=$!
trap 'kill $server 2>/dev/null || true; rm -rf "$work"' EXIT
# The server prints the command that joins it.
joining='--port ([0-9]+) --fingerprint ([[:xdigit:]]{64})'
for _ in {1..600}; do
    [[ $(<server.log) =~ $joining ]] && break
    sleep 0.05
done
[[ $(<server.log) =~ $joining ]] || fail "the server did not start: $(<server.log)"
exits 0 arena bots 1 127.0.0.1 --port "${BASH_REMATCH[1]}" --fingerprint "${BASH_REMATCH[2]}" \
    --name Ada --inspect 0 --delay 20 --loss 1 --seconds 0.5
printed http://127.0.0.1:
kill $server
wait $server || fail "the server did not stop cleanly: $(<server.log)"
[[ -s server.key && -s server.entrec ]] || fail "the server left no key, or no recording"

offers 'arena client' HOST --port --fingerprint --name --inspect --delay --loss --seconds \
    --record --overwrite
offers 'arena play' FILE --seconds
offers 'arena pile' --json

exits 0 entangle-sim sim --seeds 1..1 --trace --json
ends_with_json 'type == "object"'
[[ -s err ]] || fail "--trace tells nothing"
offers 'entangle-sim soak' --hours --seed --trace --json

{
    echo tick,id,x,y,z,yaw
    for tick in {0..29}; do echo "$tick,1,$tick,0,0,0"; done
} >motion.csv
exits 0 entangle-bench --trace motion.csv --ack-lag 2 --ticks 20 --json
ends_with_json 'type == "object"'
exits 0 entangle-bench --trace motion.csv --udp --json
ends_with_json 'type == "object"'
exits 0 entangle-bench arena --ticks 2 --threads 1 --json
ends_with_json '.bytes_per_client_tick > 0'
for scene in arena crowd idle mega squeeze; do
    offers "entangle-bench $scene" --ticks --threads --inspect --json
done
for name in swarm sockets; do
    offers "entangle-bench $name" --clients --seconds --json
done
for name in rollback congestion resume; do
    offers "entangle-bench $name" --json
done
offers 'entangle-bench predict' --link --ticks --json
offers 'entangle-bench decode' --ticks --json
offers 'entangle-bench growth' --data --ticks --json
