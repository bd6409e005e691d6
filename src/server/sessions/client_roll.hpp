#pragma once

#include "server/sessions/session.hpp"
#include "world/event_log.hpp"

namespace entangle::server {

/// What the game knows of its clients: their list, and the events that tell of them. The game
/// hears nothing of a session that is not resident, whose client is on another server of a mesh.
class ClientRoll {
public:
    explicit ClientRoll(world::EventLog& events) : events_{&events} {}

    /// For a session that has just been admitted.
    void add(const Session& session) { clients_.push_back(session.id()); }
    /// For any session that ends.
    void remove(const Session& session) {
        if (!session.is_resident) {
            --non_residents_;
        } else if (session.has_joined()) {
            std::erase(clients_, session.id());
        }
    }
    /// Raises no event.
    void set_resident(Session& session, bool is_resident) {
        remove(session);
        session.is_resident = is_resident;
        if (is_resident) {
            add(session);
        } else {
            ++non_residents_;
        }
    }

    /// Raises the event for the session, if that is resident.
    void report(const Session& session, Event::Kind kind, const Error& reason = {}) {
        if (!session.is_resident) {
            return;
        }
        if (kind == Event::Kind::join_requested || kind == Event::Kind::joined) {
            events_->add_join(kind, session.id(), session.ticket);
        } else if (kind == Event::Kind::resumed) {
            events_->add(kind, session.id());
        } else if (session.has_joined()) {
            events_->add_error(kind, session.id(), reason);
        } else {
            events_->add_failed_join(session.id(), reason);
        }
    }

    [[nodiscard]] std::span<const ClientId> clients() const { return clients_; }
    /// The sessions that are past joining, whether resident or not.
    [[nodiscard]] std::size_t admitted() const { return clients_.size() + non_residents_; }

private:
    world::EventLog* events_;
    std::vector<ClientId> clients_;
    std::size_t non_residents_ = 0;
};

} // namespace entangle::server
