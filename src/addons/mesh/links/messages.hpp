#pragma once

// What the servers of a mesh say to each other. A link may lose all that is under way when it
// breaks, so whoever needs an answer asks again.

#include "addons/mesh/records.hpp"

namespace entangle::mesh {

/// Each of a link's messages starts with one of these, in a byte.
enum class Topic : std::uint8_t { note, ghosts };

struct ItemNote {
    Route route;
    std::uint64_t number = 0;
    Buffer item;

    auto fields() { return std::tie(route, number, item); }
};

/// So many of the route's items are in the receiver's checkpoint.
struct Confirmation {
    Route route;
    std::uint64_t count = 0;

    auto fields() { return std::tie(route, count); }
};

/// Asks for a session for a client that is about to come.
struct Expect {
    ClientId client{};
    /// Counts the sender's redirects. With 0, the client is no longer coming.
    std::uint32_t redirect = 0;
    std::vector<RoomId> rooms{};
    std::uint64_t budget = 0;

    auto fields() { return std::tie(client, redirect, rooms, budget); }
};

struct Expecting {
    std::uint32_t redirect = 0;
    protocol::ResumeToken token;
    /// The messages to all servers that came too early to be kept for the client.
    Cut missed;

    auto fields() { return std::tie(redirect, token, missed); }
};

/// Asks who has an entity.
struct Query {
    NetRef target;
    std::uint64_t number = 0;

    auto fields() { return std::tie(target, number); }
};

/// What a server knows of an entity, from the least to the most.
enum class Standing : std::uint8_t { unknown, passed_on, ended, held };

struct Answer {
    Query query;
    Standing standing{};

    auto fields() { return std::tie(query, standing); }
};

/// A game's message to clients, for those of them that are on the receiver.
struct Relayed {
    Tick tick{};
    /// Counts the sender's messages to clients.
    std::uint64_t serial = 0;
    detail::Addressees recipients;
    Buffer message;

    auto fields() {
        return std::tie(tick, serial, recipients.kind, recipients.client, recipients.room,
                        recipients.ref, message);
    }
};

/// For whichever server has the client, or is about to.
struct Kick {
    ClientId client{};
    std::string reason;
    Duration patience{};

    auto fields() { return std::tie(client, reason, patience); }
};

/// Asks which of these clients the receiver has, or answers with those that the sender has.
struct RollCall {
    bool is_answer = false;
    std::vector<ClientId> clients{};

    auto fields() { return std::tie(is_answer, clients); }
};

using Note =
    std::variant<ItemNote, Confirmation, Expect, Expecting, Query, Answer, Relayed, Kick, RollCall>;

} // namespace entangle::mesh
