#pragma once

#include "server/scope/scopes.hpp"
#include "server/sessions/session.hpp"

namespace entangle::server {

/// Passes what the client has acknowledged to its outbox and its scope.
inline void take_outcomes(Session& session, Scopes& scopes) {
    if (!session.has_joined()) {
        return;
    }
    ClientScope& scope = scopes[session.viewer];
    session.connection.take_outcomes([&](bool delivered) { scope.take_outcome(delivered); });
    scope.end_transfers([&](std::uint32_t message) {
        return session.connection.outbox().has_arrived(connection::Channel::bulk, message);
    });
}

} // namespace entangle::server
