#pragma once

// What the parts that move clients all do with a session.

#include "addons/mesh/context.hpp"
#include "protocol/notices.hpp"

namespace entangle::mesh {

using server::Session;
using Delivery = connection::Inbox::Delivery;

inline void tell(const Context& context, Session& session, const protocol::Notice& notice) {
    session.connection.outbox().push(connection::Channel::ordered, protocol::write_notice(notice),
                                     context.now);
}

[[nodiscard]] inline std::vector<RoomId> rooms_of(const Context& context, const Session& session) {
    const std::span<const RoomId> rooms =
        context.host.scopes.interest().book().rooms().rooms_of(session.viewer);
    return {rooms.begin(), rooms.end()};
}

inline void furnish(const Context& context, Session& session, std::span<const RoomId> rooms,
                    std::uint64_t budget) {
    interest::RuleBook& book = context.host.scopes.interest().book();
    for (const RoomId room : rooms_of(context, session)) {
        if (std::ranges::count(rooms, room) == 0) {
            book.set_in_room(session.viewer, room, false);
        }
    }
    for (const RoomId room : rooms) {
        book.set_in_room(session.viewer, room, true);
    }
    session.budget = static_cast<std::size_t>(budget);
}

/// A client may come back under the same id, and must then find no input of its own.
inline void end_inputs(const Context& context, ClientId client) {
    entt::sparse_set driven;
    for (const entt::entity entity : context.host.inputs.driven_by(client)) {
        if (!driven.contains(entity)) {
            driven.push(entity);
        }
    }
    if (!driven.empty()) {
        context.host.inputs.end_streams(driven);
    }
}

} // namespace entangle::mesh
