#pragma once

#include "addons/mesh/cells/locator.hpp"
#include "addons/mesh/ghosts/coast.hpp"
#include "addons/mesh/ghosts/ghost_writer.hpp"

namespace entangle::mesh {

/// This server's ghosts, and whose word each follows. While an entity changes server, two may speak
/// of it, and the later tick counts.
class GhostTable {
public:
    struct alignas(32) Entry {
        RunId source{};
        /// Of the last word about it.
        Tick tick{};
        /// Null while it is adrift: no server is sending it.
        const GhostState* state = nullptr;
        /// The snapshot that takes its last write.
        server::SnapshotNumber written = 0;
        /// The source has just been handed the entity, and has yet to speak of it.
        bool is_in_transit = false;
    };

    GhostTable(const Context& context, const Locator& locator, Extras& extras)
        : context_{context}, locator_{&locator}, writer_{context, extras} {}

    // What a source's frame says. A state must keep its address until it is `closed`.

    void changed(RunId source, Tick tick, const GhostChange& change);
    /// For deltas, which it writes together as far as it can.
    void changed(RunId source, Tick tick, std::span<const GhostChange> changes);
    ENTANGLE_FLATTEN void prefetch(entt::entity ghost) const { base::prefetch(find(ghost)); }
    void closed(const GhostState& state, bool has_left);
    void moved(NetRef ref, Tick tick, RunId to);
    void ended(RunId source, NetRef ref, Tick tick);

    /// Before each step, after the frames.
    void update();
    /// After each capture: undoes what the game has done to ghosts.
    void restore_written();

    /// Turns an entity that has been handed off into a ghost.
    void demote(entt::entity entity, RunId to);
    /// For each entity that has come to this server, whether or not it was a ghost.
    void arrived(entt::entity entity);
    void remove(entt::entity ghost) { writer_.destroy(ghost); }

    [[nodiscard]] const Entry* find(entt::entity entity) const {
        return entries_.contains(entity) ? &entries_.get(entity) : nullptr;
    }
    /// The run that has lately said that the entity has ended, if any.
    [[nodiscard]] RunId ended_by(NetRef ref) const {
        const auto found = past_.find(ref);
        return found != past_.end() ? found->second.first : RunId::none;
    }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
    struct Drift {
        Time until{};
        Coast coast{};
        /// Once it is hidden: the snapshot that tells the clients so.
        server::SnapshotNumber hidden_in = 0;
    };

    /// Writes the deltas that can run no listener. Lists the others in `not_plain_`.
    void write_plain(RunId source, Tick tick, std::span<const GhostChange> changes);
    /// Has the state's entity follow it, unless there is later word.
    bool adopt(RunId source, Tick tick, GhostState& state);
    Drift& set_adrift(entt::entity ghost);
    void set_in_transit(entt::entity ghost, Tick tick, RunId to);
    void end_drifting();
    [[nodiscard]] bool has_other_numbers(const server::Row& row, const Entry& entry) const;
    void remember(NetRef ref, RunId ended_by, Tick tick);
    void note_references(entt::entity ghost);
    /// Rewrites the ghosts that name an entity which has just come.
    void fill_in_references();
    void forget(entt::entity entity) {
        entries_.remove(entity);
        adrift_.remove(entity);
    }
    [[nodiscard]] server::SnapshotNumber next_snapshot() const {
        return context_.host.history.newest() + 1;
    }

    Context context_;
    const Locator* locator_;
    /// Whether any component has parcels. If none has, `restore_written` reads few ghosts' rows.
    bool has_parcels_ =
        std::ranges::any_of(context_.host.entities.catalog().components,
                            [](const schema::Type& type) { return !type.parcels.empty(); });
    GhostWriter writer_;
    entt::storage<Entry> entries_;
    entt::storage<Drift> adrift_;
    /// The ghosts that have lately ended or been handed here, against frames that are late.
    entt::dense_map<NetRef, std::pair<RunId, Tick>> past_;
    base::Ring<std::pair<Tick, NetRef>> past_order_;
    world::WaitList referrers_;
    std::vector<NetId> come_;
    std::vector<entt::entity> listed_;
    std::vector<GhostChange> not_plain_;
    entt::sparse_set going_;
    entt::scoped_connection on_unindex_ =
        context_.host.entities.on_unindex().connect<&GhostTable::forget>(*this);
};

} // namespace entangle::mesh
