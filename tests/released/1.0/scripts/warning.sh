#!/usr/bin/env bash
# `print_warning` writes to standard error. Argument: the program uses_core.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

exits 0 "$1" a_warning_is_printed
printed "the game's own warning" err
