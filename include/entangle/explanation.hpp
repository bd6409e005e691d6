#pragma once

#include <entangle/ids.hpp>

#include <string>
#include <string_view>

namespace entangle {

/// Why a client lacks an entity, or lags on it. Later releases may add reasons.
enum class Reason : std::uint8_t {
    up_to_date, ///< It has the entity, and no newer state is known.
    in_flight,  ///< The newest change was sent, and is not yet acknowledged.

    // It is in view, and held up.
    spawn_unacknowledged,
    waiting_for_budget,
    in_transfer,          ///< It or its group is too large for a packet, and is arriving in pieces.
    waiting_on_reference, ///< `component` is withheld until the client has `other`.
    client_silent,        ///< The client has stopped answering.

    // It is out of view. If `other` is set, that parent or leader's rules decided so.
    outside_radius,
    no_viewpoint, ///< The entity has a position, and the client has nowhere to look from.
    no_shared_room,
    owner_only,
    hidden_by_predicate,
    before_first_send, ///< Nothing hides it any more, but there has been no send since.

    not_replicated, ///< It has no `Replicated` mark, or its archetype is local.
    despawned,

    // Only a client gives these, since only the server knows more.
    not_received,
    frozen, ///< It left view, and its archetype keeps it.

    waiting_for_interval, ///< It is in view, and its `send_interval` has not passed.
    waiting_to_enter,     ///< Nothing hides it, but `InterestSettings::max_entries` delays it.

    // It is a ghost, whose state is held up on the way to this server.
    in_hand_off,   ///< It is on its way to `server`.
    server_silent, ///< Nothing comes from `server`.
};

/// The enumerator's name, such as "outside_radius".
[[nodiscard]] std::string_view to_string(Reason reason);

struct Explanation {
    Reason reason{};
    /// Whether the entity is in the client's view, whether or not it has arrived.
    bool in_view = false;
    /// For how many ticks the server has had news of it that the client has not acknowledged.
    /// A round trip's worth is normal for something that moves.
    std::int64_t ticks_behind = 0;
    /// When the wait began, for `spawn_unacknowledged`, `waiting_for_budget` and `in_transfer`.
    Tick since{};
    /// For `waiting_for_budget`: the bytes that the last send could use.
    std::size_t budget = 0;
    /// For `outside_radius`: of the viewpoint that comes closest to seeing it. The radius is the
    /// entity's `VisibleRange` if it `has_range`.
    float distance = 0;
    float radius = 0;
    /// The entity that is the cause, if that is another. A client is not told of one that it may
    /// not see.
    NetRef other;
    /// For `waiting_on_reference`.
    std::string component;
    bool has_range = false;
    /// For a ghost: the name of the server that steps the entity.
    std::string server{};

    /// All of that in a sentence.
    [[nodiscard]] std::string text() const;
};

} // namespace entangle
