#pragma once

#include "server/sessions/session_table.hpp"

#include <entangle/mesh_status.hpp>

namespace entangle::server {

/// How a server that shares its world calls on the mesh. A lone server has none.
class Partner {
public:
    /// Returns false if the server must neither step nor talk to its clients.
    virtual bool begin_update(Time now) = 0;
    virtual void before_step() = 0;
    /// The newest snapshot is in the history. Its messages are routed next.
    virtual void after_capture() = 0;
    virtual void end_update(Time now) = 0;

    // These are as `SessionTable::Listener`'s. `accepted` does all that a lone server's does.
    virtual void joined(ClientId client) = 0;
    virtual Result<> accepted(Session& session, InputPacket& inputs) = 0;
    virtual void left(const Session& session) = 0;
    virtual std::optional<std::string> locate(const Join& join) = 0;

    /// For a client that is not this server's.
    virtual void kick_elsewhere(ClientId client, const Error& reason, Duration patience) = 0;
    /// The game's predicate may have new answers about the entity, on other servers too.
    virtual void reconsider(interest::EntityIndex index) = 0;

    [[nodiscard]] virtual MeshStatus status() const = 0;
    /// Empty if nothing is known of the entity.
    [[nodiscard]] virtual Whereabouts whereabouts(NetRef ref) const = 0;

protected:
    ~Partner() = default;
};

} // namespace entangle::server
