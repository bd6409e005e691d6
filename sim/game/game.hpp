#pragma once

// A game with no purpose but to use every kind of field, component, archetype and message.

#include <entangle/entangle.hpp>

#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

namespace sim {

using entangle::ClientId;
using entangle::Duration;
using entangle::NetRef;
using entangle::Tick;
using entangle::Time;

inline constexpr float world_edge = 50;
inline constexpr float position_step = 0.01F;
inline constexpr float fine_position_step = 0.001F;
inline constexpr float aim_step = 0.125F;
inline constexpr float aim_limit = 20;
inline constexpr unsigned yaw_bits = 10;
inline constexpr unsigned rotation_bits = 12;
inline constexpr int lowest_level = -5;
inline constexpr int highest_level = 100;
inline constexpr std::size_t longest_label = 24;
inline constexpr std::size_t most_items = 4;
inline constexpr std::size_t most_hoarded = 40;
/// The most sends from one state of a statue to the next, if it has intervals.
inline constexpr std::uint32_t longest_interval = 5;
inline constexpr std::size_t largest_value = 3000;

enum class Kind : std::uint8_t {
    pawn = 1,  ///< Driven by inputs.
    prop,      ///< Has a component that is sent only at spawn.
    statue,    ///< Freezes out of view.
    placeless, ///< Has no position, and is tracked by signals only.
    rocket,    ///< Spawned and despawned by prediction.
    bullet,    ///< Like a rocket, but fired by a press, and left alone by the script.
    mover,     ///< Left alone by most of the script. Its height changes only by a teleport.
};

struct Position {
    glm::vec3 value{};
};

struct Pose {
    float yaw = 0;
    glm::quat rotation{1, {0, 0, 0}};
    glm::vec2 aim{};
};

/// Predicted. The velocity moves the entity, and the rest stays as it is.
struct Motion {
    glm::vec3 velocity{};
    glm::quat rotation{1, {0, 0, 0}};
    float yaw = 0;
    /// Only `Patch::ahead` has it. Its step changes it, which must cause no rollback.
    std::uint32_t rolls = 0;
};

/// Interpolated, though none of its fields can be blended.
struct Badge {
    std::string title;
    entt::entity mate = entt::null;
    std::int16_t rank = 0;
};

enum class Mood : std::uint8_t { calm, wary, angry };

/// Reaches the library through an adapter.
struct Extent {
    float width = 0;
    float height = 0;
};

/// One field of each scalar type.
struct Stats {
    bool alert = false;
    std::int16_t level = 0;
    std::int64_t balance = 0;
    std::uint64_t token = 0;
    Mood mood{};
    float ratio = 0;
    double mass = 0;
    Extent extent;
    /// From `Patch::current` on.
    std::uint32_t seniority = 0;
};

struct Item {
    std::uint8_t count = 0;
    entt::entity maker = entt::null;
    /// From `Patch::current` on.
    std::uint16_t wear = 77;
};

struct Cargo {
    std::string label;
    std::vector<Item> items;
    std::optional<std::int32_t> price;
    std::array<std::uint16_t, 3> slots{};
};

/// Collections that are long enough to be edited and packed.
struct Hoard {
    std::vector<Item> shelf;
    std::array<std::uint8_t, 300> tiles{};
    std::map<std::int16_t, std::string> notes;
    std::set<std::int16_t> perks;
    std::unordered_map<entt::entity, std::int16_t> grudges;
    std::variant<std::monostate, std::int16_t, Item> held;
};

struct Link {
    entt::entity target = entt::null;
};

/// Waits for its references.
struct Tether {
    std::array<entt::entity, 2> ends{entt::null, entt::null};
};

/// For the owner only.
struct Secret {
    std::uint32_t value = 0;
    std::string word;
};

/// For all but the owner.
struct Rumour {
    std::uint32_t value = 0;
    std::string word;
    /// Not sent. It makes the component so large that it is not compared while nobody sees it.
    std::array<std::uint8_t, 300> ballast{};
};

/// Sent once. Writes keep `insertion`, which tells a new component from a changed one.
struct Birthmark {
    std::uint32_t insertion = 0;
    std::uint32_t value = 0;
};

/// Props send it at spawn, marked entities as updates, and other archetypes never.
struct Origin {
    std::uint32_t value = 0;
};

struct Flag {};

/// Has its own serializer, and may be larger than a datagram.
struct Blob {
    std::string bytes;
};

struct Flight {
    glm::vec3 velocity{};
    std::uint8_t fuse = 0;
};

/// From `Patch::current` on.
struct Dents {
    std::vector<entt::entity> by;
    float depth = 0;
};

/// A server of `Patch::current` saves it and never sends it, whatever its clients' schemas say.
struct Dossier {
    std::string word;
};

/// The singleton.
struct Score {
    std::uint32_t value = 0;
};

/// The input. `stamp` tells one from another, and is 0 only in the default.
struct Command {
    ClientId author{};
    std::uint32_t stamp = 0;
    std::int8_t east = 0;
    std::int8_t north = 0;
    std::uint8_t shots = 0;
    /// A press.
    bool fire = false;
    /// From `Patch::current` on. The server must see this default from a client that lacks it.
    std::uint8_t stance = 5;

    auto operator<=>(const Command&) const = default;
};

enum class Channel : std::uint8_t { ordered, timed, unordered, unreliable };

/// The message of each channel. `about` tests that references arrive with their message.
template <Channel>
struct Note {
    std::uint32_t serial = 0;
    entt::entity about = entt::null;
    std::string text;
    /// From `Patch::current` on.
    entt::entity witness = entt::null;
};

/// Calls `function` with an empty note of the channel's type.
template <typename Function>
auto with_note(Channel channel, Function function) {
    switch (channel) {
    case Channel::ordered:
        return function(Note<Channel::ordered>{});
    case Channel::timed:
        return function(Note<Channel::timed>{});
    case Channel::unordered:
        return function(Note<Channel::unordered>{});
    default:
        return function(Note<Channel::unreliable>{});
    }
}

// Local components.

/// The script may pick this entity. Recipes add it on clients too.
struct Scripted {};
/// The server does not fire the shots that the pawn's owner predicts.
struct Jammed {};
/// The server does not despawn the rocket when its owner predicts it.
struct Dud {};
/// A client predicts this entity without owning it.
struct Chosen {};

/// On a bullet: the pawn that fired it, and the stamp of the press. Blank for a turret's.
struct Shot {
    NetRef pawn;
    std::uint32_t stamp = 0;
};

/// On a server's pawn: an entity of the same owner's that fires just before it, unpredicted.
struct Turret {
    entt::entity entity = entt::null;
};

/// The last ticks in which the script did what the registry keeps no trace of.
struct Marks {
    std::optional<Tick> teleported;
    std::optional<Tick> reassigned;
};

struct Drift {
    glm::vec3 velocity{};
};

/// Hides the entity from the clients whose id, modulo 8, is among these bits.
struct Fog {
    std::uint8_t clients = 0;

    [[nodiscard]] bool hides_from(ClientId client) const {
        return ((unsigned{clients} >> (static_cast<unsigned>(client) % 8U)) & 1U) != 0;
    }
};

/// How finely an owner predicts positions, angles and rotations.
enum class Prediction : std::uint8_t { as_sent, finer };

/// Whether statues, and entities that have no place, are sent less often.
enum class Intervals : bool { off, on };

/// The game as it is, or one of three builds that play together. Those differ in their fields,
/// names, order, ranges, precision and tick rate, but all have what the oracle reads.
enum class Patch : std::uint8_t { none, behind, current, ahead };

/// The tick rate and the prediction are those of `Patch::current`.
[[nodiscard]] entangle::Schema make_schema(std::uint32_t tick_rate,
                                           Prediction prediction = Prediction::as_sent,
                                           Intervals intervals = Intervals::off,
                                           Patch patch = Patch::none);

/// The systems that the server runs and clients predict.
void play(entangle::Step& step);

} // namespace sim

template <>
struct entangle::Adapter<sim::Extent> {
    static auto parts(sim::Extent& extent) { return std::tie(extent.width, extent.height); }
};
