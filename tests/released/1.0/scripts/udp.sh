#!/usr/bin/env bash
# Makes keys and certificates, and runs the program that reads them. Argument: the program uses_udp.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

for name in server stranger; do
    exits 0 openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
        -subj "/CN=$name" -addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.pem
done
openssl pkey -in server.key -pubout -outform der | sha256sum >server.fingerprint
"$1"
