#!/usr/bin/env bash
# Uses the installed command as a person would. Arguments: cmake, the build folder.
set -euo pipefail
kept=$(cd "$(dirname "$0")" && pwd)/kept
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"$1" --install "$2" --component command --prefix "$work" >/dev/null

# expect STATUS WORDS ARGUMENT...
expect() {
    local status=0
    bin/entangle "${@:3}" >output 2>&1 || status=$?
    if ((status != $1)) || ! grep -qF -- "$2" output; then
        echo "entangle ${*:3}: expected status $1 and '$2', but got $status and:"
        head output
        exit 1
    fi
}

cp "$kept/arena-1.entrec" good
head -c -1000 good >cut
cp good damaged && printf 'damage' | dd of=damaged bs=1 seek=9000 conv=notrunc status=none
cp good newer && printf '\x09' | dd of=newer bs=1 seek=8 conv=notrunc status=none

expect 0 "a server's recording" info good
expect 0 '"event":"present"' dump good --from 50 --to 50
expect 0 'position.x' profile good
for command in info dump profile; do
    expect 0 'is cut off' $command cut
    expect 2 'is damaged at byte' $command damaged
    expect 2 'needs a newer Entangle' $command newer
    expect 2 'is not an Entangle recording' $command bin/entangle
done
expect 0 'can play together' schema diff good cut
expect 1 'cannot play together' schema diff good "$kept/fields-1.entrec"
expect 2 'No such file' schema diff good missing
expect 2 'see --help' dump good --from 9 --to 3

expect 2 'with --schema' dump "$kept/hoard-1.export"
expect 0 '"archetype":' dump "$kept/hoard-1.export" --schema "$kept/hoard.schema"
expect 2 'export' dump "$kept/hoard-1.export" --schema good

cp "$kept/world-2.save" world
head -c -10 world >short
expect 0 'a saved world' info world
expect 0 '"Trail":{"length":12}' dump world
expect 1 'Depot is not in' schema diff world "$kept/fields-1.entrec"
expect 2 'is cut off' info short
expect 0 'some saved or exported entities' info "$kept/hero-2.export"
expect 0 '"Health":{"points":9}' dump "$kept/hero-2.export"
