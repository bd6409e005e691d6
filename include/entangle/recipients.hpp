#pragma once

#include <entangle/detail/forward.hpp>
#include <entangle/ids.hpp>

#include <entt/entity/entity.hpp>

namespace entangle {

namespace detail {

struct Addressees {
    enum class Kind : std::uint8_t { one, all_but, observers };

    Kind kind{};
    ClientId client{};
    entt::entity entity = entt::null;
};

} // namespace detail

/// Who gets a message. A `ClientId` converts to it.
class Recipients {
public:
    Recipients(ClientId client) : choice_{Kind::one, client} {}
    static Recipients all() { return all_but(ClientId::none); }
    static Recipients all_but(ClientId client) { return {Kind::all_but, client, entt::null}; }
    /// The clients that see the entity at the next send, or that saw it last if it is gone by then.
    static Recipients observers_of(entt::entity entity) { return {Kind::observers, {}, entity}; }

private:
    friend detail::Access;
    using Kind = detail::Addressees::Kind;

    Recipients(Kind kind, ClientId client, entt::entity entity) : choice_{kind, client, entity} {}

    detail::Addressees choice_;
};

} // namespace entangle
