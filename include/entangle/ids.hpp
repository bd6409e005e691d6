#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace entangle {

/// A step of the fixed simulation, counted by the server.
enum class Tick : std::int64_t {};

constexpr Tick operator+(Tick tick, std::int64_t ticks) {
    return Tick{static_cast<std::int64_t>(tick) + ticks};
}
constexpr Tick operator-(Tick tick, std::int64_t ticks) {
    return Tick{static_cast<std::int64_t>(tick) - ticks};
}
constexpr std::int64_t operator-(Tick later, Tick earlier) {
    return static_cast<std::int64_t>(later) - static_cast<std::int64_t>(earlier);
}
constexpr Tick& operator+=(Tick& tick, std::int64_t ticks) {
    return tick = tick + ticks;
}
constexpr Tick& operator-=(Tick& tick, std::int64_t ticks) {
    return tick = tick - ticks;
}
constexpr std::int64_t operator%(Tick tick, std::int64_t period) {
    return static_cast<std::int64_t>(tick) % period;
}

/// A client of one server. It lasts through a resume and is never given to another client.
enum class ClientId : std::uint32_t { none };

/// A room of the game's choosing: a match, a dungeon, a team's channel.
enum class RoomId : std::uint32_t {};

/// The id that an entity has on every machine.
enum class NetId : std::uint64_t { invalid };

/// Rises with each new incarnation of an id, and when a server adopts it. A mesh's hand-off keeps
/// it.
enum class Epoch : std::uint32_t { first = 1 };

/// Names one life of one entity on every machine, as `entt::entity` does on one.
struct NetRef {
    NetId id{};
    Epoch epoch{};

    explicit operator bool() const { return id != NetId::invalid; }
    auto operator<=>(const NetRef&) const = default;
};

/// The number behind a tick, an id or an epoch, as for printing.
template <typename Id>
    requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> to_number(Id id) {
    return static_cast<std::underlying_type_t<Id>>(id);
}

/// The stable number that a game gives to a registered type: an integer or one of its own enums.
template <typename Tag>
struct StableId {
    std::uint32_t value = 0;

    constexpr StableId() = default;
    template <typename Number>
        requires std::is_integral_v<Number> || std::is_enum_v<Number>
    constexpr StableId(Number number) : value{static_cast<std::uint32_t>(number)} {}

    bool operator==(const StableId&) const = default;
};

using ComponentId = StableId<struct ComponentTag>;
using ArchetypeId = StableId<struct ArchetypeTag>;
using MessageId = StableId<struct MessageTag>;
using InputId = StableId<struct InputTag>;

/// Ids from here up belong to the library and its kit.
inline constexpr std::uint32_t first_reserved_id = 0xFFFF'0000;

/// What this machine is to an entity.
enum class Role : std::uint8_t {
    authority,  ///< It decides the entity's state: the server, or the maker of a local entity.
    autonomous, ///< A client that owns the entity, or has chosen to predict it.
    simulated,  ///< A client that only watches.
};

} // namespace entangle

template <>
struct std::hash<entangle::NetRef> {
    std::size_t operator()(entangle::NetRef ref) const noexcept {
        return std::hash<entangle::NetId>{}(ref.id);
    }
};
