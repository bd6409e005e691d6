#pragma once

#include "base/pauses.hpp"
#include "server/sessions/session.hpp"

#include <entangle/server.hpp>

namespace entangle::server {

/// What a server says to a client that has asked to join: its schema, a wait, or a welcome.
class JoinAnswers {
public:
    JoinAnswers(Transport& transport, const schema::Catalog& catalog,
                const ServerSettings& settings, const Cadence& cadence,
                const base::ListeningClock& listening)
        : transport_{&transport},
          catalog_{&catalog},
          settings_{&settings},
          cadence_{&cadence},
          listening_{&listening} {}

    /// Whether the client can read this server's packets without being sent its schema.
    [[nodiscard]] bool can_read(const Join& join) const;
    /// Sends whichever of the three the session's state calls for.
    void answer(Session& session);
    /// Sends the pieces of the schema that the client asks for.
    void describe(Session& session, const SchemaRequest& request);

private:
    static void count_handshake(Session& session, std::size_t bytes);

    Transport* transport_;
    const schema::Catalog* catalog_;
    const ServerSettings* settings_;
    const Cadence* cadence_;
    const base::ListeningClock* listening_;
    SchemaSender schema_{*transport_, *catalog_};
};

} // namespace entangle::server
