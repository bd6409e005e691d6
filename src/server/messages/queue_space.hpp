#pragma once

#include "server/scope/scopes.hpp"
#include "server/sessions/session_table.hpp"

namespace entangle::server {

/// Books room in clients' queues for the reliable messages that wait for the next snapshot, so that
/// the game learns at the call if there is none.
class QueueSpace {
public:
    QueueSpace(const SessionTable& sessions, const Scopes& scopes, std::size_t max_queued_bytes)
        : sessions_{&sessions}, scopes_{&scopes}, max_bytes_{max_queued_bytes} {}

    /// Fails if there are recipients, and none of them has room. One client that is far behind must
    /// not keep a message from the others.
    Result<> reserve(const detail::Addressees& recipients, std::size_t bytes);
    /// For when the messages have been routed, and count in the queues themselves.
    void clear();

private:
    [[nodiscard]] bool has_room(const Session& session, std::size_t bytes) const;
    bool reserve_for_all_but(ClientId client, std::size_t bytes);
    bool reserve_for_each(const auto& range, const auto& client_of, std::size_t bytes);
    void add(Session& session, std::int64_t bytes);

    const SessionTable* sessions_;
    const Scopes* scopes_;
    std::size_t max_bytes_;
    /// What is booked for every client. `Session::reserved_bytes` is added to this for each.
    std::size_t for_all_ = 0;
    /// What is booked for the watchers of entities that no snapshot has held yet.
    std::size_t for_unknown_ = 0;
    std::vector<ClientId> booked_;
};

} // namespace entangle::server
