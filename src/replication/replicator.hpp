#pragma once

#include "replication/record_writer.hpp"
#include "replication/rules.hpp"
#include "world/phase_timer.hpp"

#include <entangle/server.hpp>

namespace entangle::replication {

using interest::ViewerIndex;

/// The server's side of replication: once a frame it takes in the world, and works out what each
/// client's view has gained and lost.
class Replicator final : interest::Interest::Listener {
public:
    Replicator(world::Population& population, const Cadence& cadence,
               const InterestSettings& settings, Executor& executor);

    ViewerIndex add_viewer(ClientId client);
    void remove_viewer(ViewerIndex viewer);

    /// Notes for the next frame that an entity has teleported, or is a predicted spawn.
    void note_jump(entt::entity entity) { jumps_.push_back(entity); }
    void note_key(entt::entity entity, SpawnKey key) { keys_.emplace_back(entity, key); }

    /// Has `feed` write recorded state into the store in each frame, after the registry's changes.
    void set_feed(std::function<void(Store&)> feed) { feed_ = std::move(feed); }

    void next_frame(world::PhaseTimer& timer);

    [[nodiscard]] Scene scene() const {
        return {&store_, &interest_, &population_->directory(), &shared_};
    }
    [[nodiscard]] const Store& store() const { return store_; }
    [[nodiscard]] interest::Interest& interest() { return interest_; }
    [[nodiscard]] const interest::Interest& interest() const { return interest_; }
    [[nodiscard]] SharedRecords& shared() { return shared_; }
    [[nodiscard]] View& view(ViewerIndex viewer) { return views_[viewer]; }
    [[nodiscard]] const View& view(ViewerIndex viewer) const { return views_[viewer]; }
    [[nodiscard]] ClientId client_of(ViewerIndex viewer) const { return clients_[viewer]; }

private:
    std::uint32_t entered(ViewerIndex viewer, EntityIndex entity) override;
    void left(interest::Watcher watcher) override;
    void prefetch(interest::Pair pair, bool closely) const override;

    interest::Interest::Predicate adapt(const InterestSettings& settings);
    void take_journal();
    void take_notes();
    void wake_watchers();
    [[nodiscard]] bool is_predicted(ViewerIndex viewer, EntityIndex entity) const;
    void classify(interest::Watcher watcher, EntityIndex entity);

    world::Population* population_;
    bool has_prediction_ = population_->catalog().has_prediction();
    Store store_;
    interest::Interest interest_;
    SharedRecords shared_;
    Capture capture_;
    RuleReader::Viewers viewers_;
    RuleReader rules_{*population_, store_, interest_, viewers_};
    /// Views grow and shrink as clients move about, and a pool keeps that off the heap.
    std::pmr::unsynchronized_pool_resource view_memory_{{0, std::size_t{64} * 1024}};
    /// By viewer.
    std::vector<View> views_;
    std::vector<ClientId> clients_;
    std::vector<ViewerIndex> free_viewers_;
    /// Freed since the last frame, so rules and eyes may still name them.
    std::vector<ViewerIndex> leaving_viewers_;
    std::vector<entt::entity> jumps_;
    std::vector<std::pair<entt::entity, SpawnKey>> keys_;
    std::function<void(Store&)> feed_;
};

} // namespace entangle::replication
