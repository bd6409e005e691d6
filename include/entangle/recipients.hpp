#pragma once

#include <entangle/detail/forward.hpp>
#include <entangle/ids.hpp>

#include <entt/entity/entity.hpp>

namespace entangle {

namespace detail {

struct Addressees {
    enum class Kind : std::uint8_t { one, all_but, observers, room, authority };

    Kind kind{};
    ClientId client{};
    entt::entity entity = entt::null;
    RoomId room{};
    NetRef ref{};
};

} // namespace detail

/// Who gets a message. A `ClientId` converts to it.
class Recipients {
public:
    Recipients(ClientId client) : choice_{Kind::one, client} {}
    static Recipients all() { return all_but(ClientId::none); }
    static Recipients all_but(ClientId client) { return Recipients{{Kind::all_but, client}}; }
    /// The clients that see the entity at the next send, or that saw it last if it is gone by then.
    static Recipients observers_of(entt::entity entity) {
        return Recipients{{Kind::observers, {}, entity}};
    }
    /// The clients that are in the room at the next send.
    static Recipients in_room(RoomId room) {
        return Recipients{{Kind::room, {}, entt::null, room}};
    }
    /// The server that steps the entity: this one, unless it is in a mesh. That server gets one
    /// `message` event before a step. If the entity has ended, this one gets `undelivered`. The
    /// messages of one server to one entity keep their order.
    static Recipients authority_of(entt::entity entity) {
        return Recipients{{Kind::authority, {}, entity}};
    }
    static Recipients authority_of(NetRef ref) {
        return Recipients{{Kind::authority, {}, entt::null, {}, ref}};
    }

private:
    friend detail::Access;
    using Kind = detail::Addressees::Kind;

    explicit Recipients(const detail::Addressees& choice) : choice_{choice} {}

    detail::Addressees choice_;
};

} // namespace entangle
