# shellcheck shell=bash
# Moves to an empty folder, which is removed at the end, and defines the checks.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# exits STATUS COMMAND...
# Leaves what the command printed in the files `out` and `err`.
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "${*:2}: status $status, not $1"$'\n'"$(tail -n 20 out err)"
}

# printed TEXT [FILE]
printed() {
    grep -qF -- "$1" "${2:-out}" || fail "no '$1' in: $(head -c 2000 "${2:-out}")"
}

# lines_hold FILTER
# Applies a jq filter to the array of all lines printed.
lines_hold() {
    jq -es "$1" out >/dev/null || fail "not so: $1"
}
