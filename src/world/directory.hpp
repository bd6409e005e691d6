#pragma once

#include "base/ring.hpp"

#include <entangle/ids.hpp>

#include <entt/container/dense_map.hpp>
#include <entt/entity/entity.hpp>

namespace entangle::world {

/// How a spawn relates to what is known of its id: nothing is, it names the life that is here, a
/// later life, or one that is over.
enum class SpawnStatus : std::uint8_t { unknown, duplicate, supersedes, stale };

/// Why an entity is no longer here.
enum class Ending : std::uint8_t { despawned, left_view };

/// Finds local entities by reference. It keeps a tombstone for each that has ended lately, so that
/// a late spawn cannot bring one back.
class Directory {
public:
    struct Entry {
        entt::entity entity = entt::null;
        Epoch epoch{};
    };

    void add(NetRef ref, entt::entity entity) {
        live_.insert_or_assign(ref.id, Entry{entity, ref.epoch});
    }
    void remove(NetId id) { live_.erase(id); }

    /// Whichever life of the id is here.
    [[nodiscard]] Entry find(NetId id) const {
        const auto found = live_.find(id);
        return found == live_.end() ? Entry{} : found->second;
    }

    [[nodiscard]] entt::entity resolve(NetRef ref) const {
        const Entry entry = find(ref.id);
        return entry.epoch == ref.epoch ? entry.entity : entt::entity{entt::null};
    }

    /// As `resolve`, but it also finds a client's copy that has ended and is not yet destroyed. The
    /// view tick is behind the server, so what is drawn may still name such a copy.
    [[nodiscard]] entt::entity resolve_drawn(NetRef ref) const {
        const entt::entity live = resolve(ref);
        const auto ended = live == entt::null ? ended_.find(ref) : ended_.end();
        return ended == ended_.end() ? live : ended->second;
    }
    void add_ended(NetRef ref, entt::entity entity) { ended_.insert_or_assign(ref, entity); }
    void remove_ended(NetRef ref, entt::entity entity) {
        if (const auto found = ended_.find(ref); found != ended_.end() && found->second == entity) {
            ended_.erase(found);
        }
    }

    /// After a despawn, the tombstone stops every spawn of this or an older epoch; after leaving
    /// view, only those from `tick` or before.
    void add_tombstone(NetRef ref, Tick tick, Ending ending);
    /// Drops the tombstones from before `tick`.
    void forget_before(Tick tick);
    void forget_left_view();
    void forget_all();

    /// Classifies a spawn that was announced at `tick`.
    [[nodiscard]] SpawnStatus status_of(NetRef ref, Tick tick) const;
    /// This life if no tombstone stops it, or else the first that none does; invalid if there is
    /// none.
    [[nodiscard]] NetRef next_life(NetRef ref) const;
    [[nodiscard]] std::size_t tombstones() const { return tombstones_.size(); }

private:
    struct Tombstone {
        Epoch epoch{};
        Tick tick{};
        Ending ending{};
    };

    entt::dense_map<NetId, Entry> live_;
    entt::dense_map<NetRef, entt::entity> ended_;
    entt::dense_map<NetId, Tombstone> tombstones_;
    /// Each tombstone's tick and id, in the order in which they were added.
    base::Ring<std::pair<Tick, NetId>> expiries_;
};

} // namespace entangle::world
