#pragma once

// Why a connection ends, in the same words on every transport.

#include <entangle/result.hpp>

namespace entangle::transports {

inline Error server_full() {
    return {Cause::server_full, "the server is full (max_connections)"};
}

inline Error address_full() {
    return {Cause::server_full,
            "the server takes no more connections from this address (max_connections_per_address)"};
}

inline Error closed_by_peer() {
    return {Cause::closed, "the peer closed the connection"};
}

} // namespace entangle::transports
