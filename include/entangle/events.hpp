#pragma once

#include <entangle/detail/forward.hpp>
#include <entangle/ids.hpp>
#include <entangle/transport.hpp>

#include <entt/core/type_info.hpp>
#include <entt/entity/entity.hpp>

#include <optional>

namespace entangle {

namespace detail {

/// Holds the bulky parts of the events of one update.
class EventDetails {
public:
    virtual bool decode(std::uint32_t index, void* message) const = 0;
    [[nodiscard]] virtual const Error& error(std::uint32_t index) const = 0;
    [[nodiscard]] virtual Bytes ticket(std::uint32_t index) const = 0;
    [[nodiscard]] virtual bool had_joined(std::uint32_t index) const = 0;

protected:
    ~EventDetails() = default;
};

} // namespace detail

/// Something that happened during an `update`. It is valid until the next one, or if it was read
/// inside a step, until that ends.
class Event {
public:
    /// Later releases may add kinds.
    enum class Kind : std::uint8_t {
        // Connections, on both sides. On a server, `client` says whose. It may have left again
        // in the same update, so a call that names it can fail with `unknown_client`.
        join_requested, ///< Server, with `manual_admission`: see `ticket()`, then admit or refuse.
        joined,         ///< On a client it comes again if a resume failed and it started afresh.
        interrupted,    ///< The link fell silent. The session can still resume.
        resumed,
        disconnected, ///< For good; see `error()`. It may come with no `joined`: `had_joined()`.
        synced,       ///< Client: it has all that was in view as it joined or began a level.

        message,      ///< See `message<T>()`. One to an authority has its `entity` set.
        spawn_failed, ///< A recipe failed; see `error()`.

        // Entities, on a client. One that an event ends is still there to be read, tagged
        // `Despawning`, until the next update.
        spawned,
        despawned,       ///< Ends it.
        left_view,       ///< Ends it, unless its archetype keeps it frozen.
        forgotten,       ///< Ends a frozen entity that was dropped, and all on joining afresh.
        spawn_refused,   ///< Ends a predicted entity that the server did not make.
        spawn_confirmed, ///< A predicted entity has taken the server's identity.
        returned,        ///< A frozen entity is back in view.
        owner_changed,   ///< `client` is the new owner.
        /// See `is<T>()`. The components of a spawn are not announced. For a predicted component
        /// these tell of the server's state, which `Client::confirmed` gives; the registry is ahead
        /// of that.
        component_added,
        component_removed,
        component_changed,

        level_started, ///< Client: the server has called `start_level`. `synced` follows.

        /// Server of a mesh: `client` has come from another server, or has gone to one, with the
        /// entities that it drives. There is no `joined` or `disconnected` for that.
        arrived,
        departed,
        /// Server: a message to an authority has come back, since its entity has ended. See
        /// `message<T>()`.
        undelivered,
    };

    Kind kind{};
    ClientId client{};
    entt::entity entity = entt::null;
    /// EnTT's hash of the component's or message's type.
    entt::id_type type = 0;

    /// Whether the event is about a component or message of this type.
    template <typename T>
    [[nodiscard]] bool is() const {
        return type == entt::type_hash<T>::value();
    }

    /// The message, if the event is one of this type. An entity that it names is `entt::null` if
    /// it is gone, or if the client cannot see it.
    template <typename T>
    [[nodiscard]] std::optional<T> message() const {
        T value{};
        if ((kind != Kind::message && kind != Kind::undelivered) || !is<T>() ||
            !details_->decode(index_, &value)) {
            return std::nullopt;
        }
        return value;
    }

    /// The reason for `interrupted`, `disconnected` and `spawn_failed`; blank for other kinds.
    [[nodiscard]] const Error& error() const { return details_->error(index_); }
    /// For `disconnected`: whether a `joined` event came before. If not, the event ends a join that
    /// failed, and may be the first that a server hears of the client, as when the schemas differ.
    [[nodiscard]] bool had_joined() const {
        return kind == Kind::disconnected && details_->had_joined(index_);
    }
    /// On a server, what the client presented, for `join_requested` and `joined`; else empty.
    [[nodiscard]] Bytes ticket() const { return details_->ticket(index_); }

private:
    friend detail::Access;
    Event(Kind what, ClientId whose, entt::entity subject, entt::id_type about,
          const detail::EventDetails* details, std::uint32_t index)
        : kind{what},
          client{whose},
          entity{subject},
          type{about},
          index_{index},
          details_{details} {}

    std::uint32_t index_;
    const detail::EventDetails* details_;
};

} // namespace entangle
