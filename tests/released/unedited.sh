#!/usr/bin/env bash
# Fails if a file of a release's folder was changed, added or removed since its list was made.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")"

for name in */ *.sha256; do
    release=${name%/}
    release=${release%.sha256}
    find "$release" -type f | sort | xargs -r sha256sum | diff "$release.sha256" - || {
        echo "tests/released/$release must stay as it was released: see its README.md" >&2
        exit 1
    }
done
