#pragma once

#include "base/background.hpp"
#include "server/scope/ended_entities.hpp"
#include "world/directory.hpp"

#include <entangle/server.hpp>

namespace entangle::server {

/// The scopes of all clients. It opens and closes their slots as interest reports entities entering
/// and leaving view, and tells them which entities have changed.
class Scopes final : interest::Interest::Listener {
public:
    /// The registry is only for handing entities to the game's predicate.
    Scopes(const SnapshotHistory& history, const world::Directory& directory,
           const entt::registry& registry, const InterestSettings& settings, Executor& executor);

    ViewerIndex add_viewer(ClientId client);
    void remove_viewer(ViewerIndex viewer);
    /// Sends a despawn to all who see the entity. Call it before the history removes the entity.
    void remove_entity(EntityIndex entity);
    /// Tells whether the client predicts an entity that it does not own, which then travels in its
    /// predicted group. It lasts while the viewer sees the entity, and is ignored if it does not.
    void set_predicted(ViewerIndex viewer, EntityIndex entity, bool predicted);

    /// Brings every scope up to the history's newest snapshot.
    void update();
    [[nodiscard]] bool is_up_to_date() const { return updated_ == history_->newest(); }

    /// `none` if that life of the entity is not being replicated.
    [[nodiscard]] EntityIndex index_of(NetRef ref) const {
        const EntityIndex index = history_->index_of(directory_->resolve(ref));
        return index != none && history_->info(index).ref == ref ? index : none;
    }
    /// Null unless the viewer sees that life of the entity.
    [[nodiscard]] const interest::Watcher* find_watcher(ViewerIndex viewer, NetRef ref) const {
        const EntityIndex index = index_of(ref);
        return index == none ? nullptr : interest_.find_watcher(viewer, index);
    }
    /// The same as of the newest snapshot, whatever the game has done since. Records are written by
    /// this, since the next step may be under way.
    [[nodiscard]] const interest::Watcher* find_in_snapshot(ViewerIndex viewer, NetRef ref) const {
        const EntityIndex index = history_->find_target(ref);
        return index == none ? nullptr : interest_.find_watcher(viewer, index);
    }
    /// The reference if the viewer sees its target, and otherwise null.
    [[nodiscard]] NetRef if_seen(ViewerIndex viewer, NetRef ref) const {
        return find_watcher(viewer, ref) != nullptr ? ref : NetRef{};
    }
    /// Nulls the references, in a value from a client, to entities that the client cannot see.
    void hide_unseen(ViewerIndex viewer, schema::Value& value) const {
        for (NetRef& ref : value.refs) {
            ref = if_seen(viewer, ref);
        }
    }
    /// `none` if the client has not joined.
    [[nodiscard]] ViewerIndex viewer_of(ClientId client) const {
        const auto found = viewers_.find(client);
        return found == viewers_.end() ? none : found->second;
    }
    [[nodiscard]] ClientId client_of(ViewerIndex viewer) const { return clients_[viewer]; }
    /// The clients that have joined or left since the last update, sorted.
    [[nodiscard]] std::span<const ClientId> came_or_went() const { return came_or_went_; }
    /// `InterestSettings::ask_about_ended`.
    [[nodiscard]] bool asks_about_ended() const { return asks_about_ended_; }
    [[nodiscard]] bool empty() const { return viewers_.empty(); }

    [[nodiscard]] ClientScope& operator[](ViewerIndex viewer) { return scopes_[viewer]; }
    [[nodiscard]] const ClientScope& operator[](ViewerIndex viewer) const {
        return scopes_[viewer];
    }
    [[nodiscard]] interest::Interest& interest() { return interest_; }
    [[nodiscard]] const interest::Interest& interest() const { return interest_; }
    [[nodiscard]] EndedEntities& ended() { return ended_; }
    [[nodiscard]] const EndedEntities& ended() const { return ended_; }
    [[nodiscard]] const SnapshotHistory& history() const { return *history_; }
    /// A send that overlaps the game runs here. It reads interest and the history, and writes the
    /// clients' scopes and connections. Finish it before changing the first or using the second.
    [[nodiscard]] base::Background& sending() const { return sending_; }

    void validate() const;

private:
    std::uint32_t entered(ViewerIndex viewer, EntityIndex entity) override;
    void left(interest::Watcher watcher) override {
        scopes_[watcher.viewer].close(watcher.slot, false);
    }
    void moved(interest::Watcher watcher, EntityIndex entity) override { pace(watcher, entity); }
    [[nodiscard]] std::span<const EntityIndex> seen_by(ViewerIndex viewer) const override {
        return scopes_[viewer].entities();
    }
    void prefetch(interest::Pair pair, unsigned stage) const override;

    interest::Interest::Predicate adapt(const InterestSettings& settings,
                                        const entt::registry& registry);
    void mark_started();
    [[nodiscard]] bool is_predicted(ViewerIndex viewer, EntityIndex entity) const;
    void classify(interest::Watcher watcher, EntityIndex entity);
    /// Gives the slot the interval between sends that its archetype and its distance call for.
    void pace(interest::Watcher watcher, EntityIndex entity);
    void note_client(ClientId client);

    const SnapshotHistory* history_;
    const world::Directory* directory_;
    mutable base::Background sending_;
    bool has_prediction_ = history_->catalog().has_prediction();
    bool has_intervals_ = !history_->catalog().intervals.empty();
    bool asks_about_ended_ = false;
    SnapshotNumber updated_ = 0;

    /// Scopes grow and shrink as clients move about, and a pool keeps that off the heap.
    std::pmr::unsynchronized_pool_resource memory_{{0, std::size_t{64} * 1024}};
    // By viewer.
    std::vector<ClientScope> scopes_;
    std::vector<ClientId> clients_;
    entt::dense_map<ClientId, ViewerIndex> viewers_;
    std::vector<ViewerIndex> free_viewers_;
    /// Removed since the last update. Rules and viewpoints may still name them, so they are not
    /// free.
    std::vector<ViewerIndex> leaving_viewers_;
    std::vector<ClientId> came_or_went_;
    interest::Interest interest_;
    EndedEntities ended_{*history_, interest_, scopes_, &memory_};
};

} // namespace entangle::server
