#!/usr/bin/env bash
# Every subcommand and flag of `entangle`. Arguments: that command, and the program uses_recording.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
entangle=$1
exits 0 "$2" files_for_the_command_are_made

exits 0 "$entangle" --version
grep -qE '[0-9]+\.[0-9]+' out || fail "no version in: $(cat out)"
for help in --help -h; do
    exits 0 "$entangle" $help
    printed profile
    exits 0 "$entangle" dump $help
    printed --from
done

exits 0 "$entangle" info match.entrec
printed 300
exits 0 "$entangle" info same.schema

exits 0 "$entangle" dump match.entrec
lines_hold 'any(.event == "spawn" and .archetype == "Pawn" and (.entity | test("^[0-9]+/1$")))'
lines_hold 'any(.event == "update" and .tick == 50 and .components.Health.points == 50)'
lines_hold 'any(.event == "message" and .type == "Chat" and .value.number == 77)'
lines_hold 'any(.event == "despawn")'
exits 0 "$entangle" dump match.entrec --from 20 --to 30
lines_hold 'any(.event == "present")'
lines_hold 'map(select(.event == "update").tick) | min == 20 and max == 30'

exits 0 "$entangle" profile match.entrec
printed points
mv out usual
exits 0 "$entangle" profile match.entrec --round-trip 900
! cmp -s out usual || fail "--round-trip changes nothing"

exits 0 "$entangle" schema diff match.entrec same.schema
exits 1 "$entangle" schema diff same.schema other.schema
exits 0 "$entangle" schema diff same.schema same.schema --max-memory 64
exits 2 "$entangle" schema diff same.schema missing

head -c -10 match.entrec >cut.entrec
for command in info dump profile; do
    exits 0 "$entangle" $command match.entrec --max-memory 64
    exits 2 "$entangle" $command large.entrec --max-memory 1
    exits 2 "$entangle" $command missing
    exits 0 "$entangle" $command cut.entrec
    [[ -s err ]] || fail "$command gives no warning of a file that is cut off"
done
exits 0 "$entangle" info large.entrec
