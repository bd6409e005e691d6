#pragma once

#include "oracle/state.hpp"

#include <deque>
#include <map>
#include <set>

namespace sim {

/// What the script has told the server about one client.
struct SessionSettings {
    std::set<entangle::RoomId> rooms;
    std::size_t budget = 0;
};

using Sessions = std::map<ClientId, SessionSettings>;

/// Which clients must see an entity and which may, with a bit for each of `TickState::clients`. The
/// two differ by the hysteresis.
struct Sight {
    std::uint64_t must = 0;
    std::uint64_t may = 0;
    /// Those that may see it at some distance.
    std::uint64_t allowed = 0;

    bool operator==(const Sight&) const = default;
};

/// A viewpoint, with the bit of its client.
struct ViewSphere {
    std::uint64_t client = 0;
    glm::vec3 place{};
    float radius = 0;
};

/// One replicated entity at the end of one tick.
struct Entry {
    NetRef ref;
    entangle::ArchetypeId archetype;
    ClientId owner{};
    /// The entity's group leader, and the entity whose visibility it shares.
    NetRef leader;
    NetRef above;
    std::optional<float> range;
    Sight sight;
    /// The clients that must see the entity once its turn to enter has come. They are not in
    /// `must`.
    std::uint64_t waiting = 0;
    /// The first tick of those up to this one that have the same clients and sight.
    Tick sight_since{};
    /// Shared among the ticks in which it stays the same.
    std::shared_ptr<const State> state;

    /// The input that drove the entity in this tick.
    std::optional<Command> command;
    Shot shot;
    bool teleported = false;
    /// The entity got an owner, or lost one, if only for a moment.
    bool reassigned = false;
    /// Something other than the shared step decided its predicted components.
    bool disturbed = false;
};

/// The server's clients and entities at the end of one tick.
struct TickState {
    Tick tick{};
    std::vector<ClientId> clients;
    std::vector<ViewSphere> spheres;
    /// Sorted by reference.
    std::vector<Entry> entries;

    [[nodiscard]] const Entry* find(NetRef ref) const;
    [[nodiscard]] std::uint64_t bit(ClientId client) const;
    [[nodiscard]] bool must_see(ClientId client, NetRef ref) const;
    [[nodiscard]] bool may_see(ClientId client, NetRef ref) const;
};

/// A plain record of what the server's registry held, and of who was entitled to see it.
class History {
public:
    explicit History(entangle::InterestSettings interest) : interest_{std::move(interest)} {}

    /// Call in every tick, just before the shared step.
    void note_disturbances(const entangle::Server& server);
    /// Call after writing texts with watermarks above `before`. An entity that ends before the tick
    /// does may take them to its clients, as its last state.
    void note_texts(const entangle::Server& server, Watermark before);
    /// Call after each operation. Such a last state has the position that was written last.
    void note_places_of_texts(const entangle::Server& server);
    /// Call before `registry.destroy`.
    void note_destroyed(NetRef ref) { destroyed_[ref] = empty() ? Tick{} : latest().tick; }
    [[nodiscard]] bool was_destroyed(NetRef ref) const { return destroyed_.contains(ref); }
    /// The client's own game has destroyed its copy, so it no longer has to show the entity.
    void note_lost(ClientId client, NetRef ref) { lost_.emplace(client, ref); }
    /// Call after every tick.
    void record(const entangle::Server& server, const Sessions& sessions);
    /// A tick is recorded before its send, which alone decides what has to wait to enter a view.
    void note_waiting(const entangle::Server& server);
    void keep_last(std::size_t ticks);

    [[nodiscard]] bool empty() const { return ticks_.empty(); }
    [[nodiscard]] Tick oldest() const { return ticks_.front()->tick; }
    [[nodiscard]] const TickState& latest() const { return *ticks_.back(); }
    /// Null if the tick has not come, or is forgotten.
    [[nodiscard]] std::shared_ptr<const TickState> at(Tick tick) const;
    /// The last tick from `first` on at which the entity was there, or null.
    [[nodiscard]] const TickState* last_with(NetRef ref, Tick first = {}) const;

    /// Whether any remembered tick from `first` to `last` passes the test, trying the newest first.
    template <typename Test>
    [[nodiscard]] bool any(Tick first, Tick last, Test test) const {
        for (Tick tick = std::min(last, latest().tick); tick >= std::max(first, oldest());
             tick = tick - 1) {
            if (test(*ticks_[static_cast<std::size_t>(tick - oldest())])) {
                return true;
            }
        }
        return false;
    }

    /// The oldest tick that has this life of the entity, or the oldest of all if none does.
    [[nodiscard]] Tick first_with(NetRef ref) const;

    /// The entity and the part that a text was written to, if the entity was replicated.
    [[nodiscard]] std::optional<std::pair<NetRef, std::size_t>> holder_of(Watermark mark) const;
    /// Where that entity was left, if the text was written after the record of this tick.
    [[nodiscard]] std::optional<glm::vec3> place_after(Tick tick, Watermark mark) const {
        const Text& text = texts_.at(mark);
        return text.written >= tick ? text.place : std::nullopt;
    }

    /// Whether the client had to see the entity at every tick from `first` to `last`.
    [[nodiscard]] bool always_seen(ClientId client, NetRef ref, Tick first, Tick last) const;
    /// The same, and whether the client also owned the entity all that time.
    [[nodiscard]] bool always_owned(ClientId client, NetRef ref, Tick first, Tick last) const;
    /// Lists the latest ticks at which the entity's existence, owner, group or visibility changed.
    [[nodiscard]] std::string describe_changes(ClientId client, NetRef ref) const;

private:
    entangle::InterestSettings interest_;
    std::deque<std::shared_ptr<const TickState>> ticks_;
    struct Text {
        Tick written{};
        NetRef ref;
        std::size_t part = 0;
        /// Where the operations of that tick left the entity.
        std::optional<glm::vec3> place;
    };

    std::map<Watermark, Text> texts_;
    std::map<NetRef, Tick> destroyed_;
    std::set<std::pair<ClientId, NetRef>> lost_;
    std::set<NetRef> undisturbed_;
    State scratch_;
};

} // namespace sim
