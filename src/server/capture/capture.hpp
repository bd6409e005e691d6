#pragma once

#include "server/capture/lane_reader.hpp"
#include "server/capture/last_states.hpp"
#include "server/capture/rule_reader.hpp"
#include "server/capture/viewpoint_reader.hpp"

namespace entangle::server {

/// Takes a snapshot: writes what has changed in the game's registry into the history, and tells
/// interest where entities are and what their rules say.
class Capture {
public:
    Capture(world::EntityTable& entities, world::Warnings& warnings, SnapshotHistory& history,
            Scopes& scopes, Executor& executor);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

    // Notes for the next snapshot. An entity may be in several, or be gone again by then.
    void note_arrival(entt::entity entity) { arrivals_.push_back(entity); }
    void note_departure(entt::entity entity) { last_states_.note_departure(entity); }
    void note_teleport(entt::entity entity) { teleports_.push_back(entity); }
    void note_spawn_key(entt::entity entity, SpawnKey key) { keys_[entity] = key; }
    /// The key of a spawn that no snapshot has yet.
    [[nodiscard]] std::optional<SpawnKey> noted_spawn_key(entt::entity entity) const {
        const auto found = keys_.find(entity);
        return found == keys_.end() ? std::nullopt : std::optional{found->second};
    }

    /// Unless it `reads_unseen`, the large values of entities that no client sees may be left
    /// stale.
    void take_snapshot(bool reads_unseen);
    /// Brings those up to date that have come into view since. Call it before packets are written.
    void read_newly_seen();

private:
    /// One component's storage, with the signals that have come from it.
    class WatchedStorage final : public detail::StorageWatcher {
    public:
        WatchedStorage(const world::Column& storage, const SnapshotHistory& history,
                       LastStates& last_states);

        void added_or_removed(entt::entity entity) override;
        void patched(entt::entity entity) override;

        const world::Column* column;
        /// Only the game's serializer can tell whether the component has changed.
        bool opaque;
        /// Nothing needs the component's past, or what it names, while no client sees it.
        bool may_go_stale;
        /// How many entities need the storage compared, as they are not tracked by signals alone.
        std::size_t compared = 0;
        world::Shadow shadow;
        std::vector<entt::entity> restructured;
        std::vector<entt::entity> signalled;

    private:
        const SnapshotHistory* history_;
        LastStates* last_states_;
    };

    void remove_departed();
    void read_last_state(const LastStates::Departure& departure);
    void add_arrived();
    /// Has the components that name the entity read again.
    void note_referrers_of(EntityIndex index);
    void forget_references(EntityIndex index);
    void read_referrers();
    void read_changes(bool reads_unseen);
    void apply_notes();

    const Layout& layout_of(entt::entity entity, const schema::Archetype& archetype);
    void count_compared(const Layout& layout, bool adding);
    void restructure(EntityIndex index);
    void read_entity(EntityIndex index);
    void compare(WatchedStorage& watched, bool skips_unseen);
    [[nodiscard]] world::Shadow::Unwanted unseen_in(const WatchedStorage& watched,
                                                    std::size_t run) const;
    void add_object(EntityIndex index, const std::byte* object);
    void take_pairs(LaneReader& reader);
    /// Reads the rest of the reader's objects, and acts on its findings.
    void finish(LaneReader& reader);
    /// Encodes each of the component's parcels into `value_`, and then calls `store(place)`.
    void encode_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object,
                        const auto& store);
    void read_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object);

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    SnapshotHistory* history_;
    Scopes* scopes_;
    /// For whole storages, and for single objects.
    base::Workers<LaneReader> readers_;
    LaneReader reader_{*history_, scopes_->interest().book()};
    LastStates last_states_{*entities_, *scopes_};
    /// By component index.
    std::vector<WatchedStorage> storages_;
    RuleReader rules_{*entities_, *warnings_, *history_, *scopes_};
    ViewpointReader viewpoints_{*entities_, *warnings_, *scopes_};
    /// Each component of each entity, by `key_of`, names the entities in its references. What those
    /// are sent as changes when their targets come or go.
    world::Referrers referrers_;
    std::vector<world::Referrers::Key> stale_;
    std::vector<entt::entity> named_;

    std::vector<entt::entity> arrivals_;
    std::vector<entt::entity> teleports_;
    entt::dense_map<entt::entity, SpawnKey> keys_;
    std::vector<EntityIndex> maybe_hidden_;
    std::vector<EntityIndex> added_;
    /// The snapshot of the last `add_arrived`, for asserting the order of the steps.
    SnapshotNumber added_in_ = 0;
    entt::sparse_set restructured_;
    schema::Selection selection_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::server
