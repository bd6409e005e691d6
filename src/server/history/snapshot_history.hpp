#pragma once

#include "base/assert.hpp"
#include "base/prefetch.hpp"
#include "server/history/row_pages.hpp"
#include "server/history/step_log.hpp"
#include "server/history/stored_parcel.hpp"
#include "server/types.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::server {

using interest::EntityIndex;
using interest::none;
using interest::ViewerIndex;

/// Which of the clients that see an entity are to be sent a change.
enum class Concern : std::uint8_t { nobody = 0, others = 1, owner = 2, all = 3 };

/// An entity's lanes, and when they changed: all that coding a delta reads, in one cache line.
struct alignas(64) Row {
    /// The present lanes, and the first of their copies; see `RowPages`.
    const Lane* lanes = nullptr;
    const Lane* copies = nullptr;
    const Layout* layout = nullptr;
    /// Bit `i` is set if the entity changed in snapshot `last_change - i`.
    std::uint64_t changes = 0;
    SnapshotNumber last_change = 0;
    /// The newest change that has dropped out of `changes`. The lanes before it are unknown.
    SnapshotNumber forgotten = 0;
    /// The last change of layout or owner, or teleport. No baseline from before it applies.
    SnapshotNumber reshaped = 0;
    SnapshotNumber parcel_change = 0;
    /// The last change that concerned others, and the last that concerned the owner.
    std::array<SnapshotNumber, 2> concerned{};
    /// The layout's number of lanes, and the number that the memory has room for.
    std::uint32_t width = 0;
    std::uint32_t capacity = 0;

    /// For a snapshot from `forgotten` on, and before `last_change`.
    [[nodiscard]] SnapshotNumber first_change_after(SnapshotNumber snapshot) const {
        const SnapshotNumber span = last_change - snapshot;
        return last_change + 1 -
               wire::bits_for(span < 64 ? changes & wire::low_bits(span) : changes);
    }
};

/// What ranking reads of an entity.
struct PriorityInputs {
    /// The sum of all changes of its lanes. It wraps, so only differences mean anything.
    std::uint32_t travel = 0;
    std::uint32_t travel_before_last_change = 0;
    float importance = 1;
    /// The low bits of the entity's id. Its index would tell a client of entities that are hidden.
    std::uint32_t phase = 0;
};

/// What has happened to an entity in the newest snapshot.
struct SnapshotFlags {
    std::uint8_t changed : 1 = 0;
    /// A `Concern`: who is to be sent the entity.
    std::uint8_t concern : 2 = 0;
    /// The entity changed now, but not in both of the two snapshots before. Scopes may have stopped
    /// checking it.
    std::uint8_t started : 1 = 0;
    /// The entity is interpolated and has changed, so it is sent once more when it stops.
    std::uint8_t interpolating : 1 = 0;
    /// Those of `concern` that are sent the entity only because it has stopped.
    std::uint8_t stopped_for : 2 = 0;
    /// Though the entity has not changed, it does not count as stopped.
    std::uint8_t keeps_moving : 1 = 0;

    [[nodiscard]] bool concerns_others() const { return (concern & 1U) != 0; }
};

/// What only spawns, reshapes and parcels need of an entity.
struct EntityInfo {
    NetRef ref;
    entt::entity entity = entt::null;
    SnapshotNumber added = 0;
    /// The last teleport. Bit `i` of `teleports` is set if there was one `i` snapshots before that.
    SnapshotNumber teleported = 0;
    std::uint64_t teleports = 0;
    /// Once the entity has ended: the tick at which it reached its last state.
    std::optional<Tick> ended;
    EntityMeta meta;
    /// The id of the leader of its group, if it is in one.
    NetId group{};
    std::vector<StoredParcel> parcels;

    [[nodiscard]] bool teleported_in(SnapshotNumber snapshot) const {
        const SnapshotNumber age = teleported - snapshot;
        return age < 64 && (teleports >> age & 1U) != 0;
    }
};

/// The quantised state of every replicated entity, and enough of its past to code against.
///
/// The past is an undo log: an entity's first change in a snapshot saves its lanes, so one that
/// does not change costs nothing. All that is handed out is const, and the writing functions are
/// the only way in. The registry's capture and a recording's playback both use them.
class SnapshotHistory {
public:
    SnapshotHistory(const schema::Catalog& catalog, const Cadence& cadence,
                    schema::Layouts::Shares shares)
        : catalog_{&catalog}, cadence_{cadence}, layouts_{catalog, shares} {}

    // Writing, which must happen between these two calls.
    void begin_snapshot();
    /// An interpolated entity that has just stopped counts as changed once more. That tells clients
    /// that it is at rest, and not merely waiting for room in their budget.
    void end_snapshot();

    /// The layout stays valid for this snapshot, and for as long as a row has it.
    const Layout& layout_of(const schema::Archetype& archetype,
                            const schema::Selection& selection) {
        return layouts_.get(archetype, selection);
    }
    /// Its lanes start as 0, and its parcels blank.
    EntityIndex add(entt::entity entity, NetRef ref, const Layout& layout);
    /// Keeps the row as the entity's last state, which only its index finds from now on. What this
    /// snapshot has written to it dates from `tick`.
    void end(EntityIndex index, Tick tick);
    void remove(EntityIndex index);
    /// Sets some lanes, if they differ. Threads may write the lanes of different entities.
    ENTANGLE_INLINE void write_lanes(EntityIndex index, std::uint32_t first,
                                     std::span<const wire::LaneFormat> formats, const Lane* lanes,
                                     Concern concern) {
        const Lane* present = rows_[index].lanes + first;
        std::uint32_t travel = 0;
        for (std::size_t lane = 0; lane < formats.size(); ++lane) {
            const auto change =
                static_cast<Lane>(wire::difference(lanes[lane], present[lane], formats[lane]));
            travel += std::min({change, 0U - change, max_lane_travel});
        }
        if (travel > 0) {
            touch(index, concern);
            // Travel orders every client's records, so it must not tell of what some may not see.
            priority_inputs_[index].travel += concern == Concern::all ? travel : 0;
            wire::copy_lanes(lanes, formats.size(), writable(rows_[index], present));
        }
    }
    /// Sets a parcel, if it differs. A change that concerns nobody goes out only with later spawns.
    void write_parcel(EntityIndex index, std::uint32_t place, const schema::Value& value,
                      Concern concern);
    /// After the snapshot's end: sets a parcel of an entity that no client has yet been sent.
    void refresh_parcel(EntityIndex index, std::uint32_t place, const schema::Value& value) {
        StoredParcel& parcel = infos_[index].parcels[place];
        if (parcel.value() != value) {
            parcel.set(*rows_[index].layout->parcels[place].node, value);
            parcel.renew(parcel.changed());
        }
    }
    /// For encoding the parcel's next value. Null if it is small, or the entity is new.
    [[nodiscard]] schema::BlockMemo* memo_of(EntityIndex index, std::uint32_t place) {
        return infos_[index].added == newest_ ? nullptr : infos_[index].parcels[place].memo();
    }
    /// Components that both layouts have keep their values and their past.
    void set_layout(EntityIndex index, const Layout& layout);
    /// Gives a component that `set_layout` added its present lanes throughout the past.
    void backfill(EntityIndex index, const Layout::Part& part);
    void set_owner(EntityIndex index, ClientId owner);
    void set_group(EntityIndex index, NetId group);
    void set_spawn_key(EntityIndex index, SpawnKey key) { infos_[index].meta.key = key; }
    void set_importance(EntityIndex index, float importance) {
        priority_inputs_[index].importance = importance;
    }
    void teleport(EntityIndex index);
    /// For an entity whose source tells of it only now and then: it has not stopped yet.
    void keep_moving(EntityIndex index) { flags_[index].keeps_moving = 1; }

    /// The lanes at the end of a snapshot, which must be in the window and not before the entity.
    [[nodiscard]] const Lane* lanes_at(const Row& row, SnapshotNumber snapshot) const {
        ENTANGLE_ASSERT(knows(row, snapshot),
                        "a row is read only at a snapshot that the history knows");
        return snapshot >= row.last_change ? row.lanes
                                           : saved(row, row.first_change_after(snapshot));
    }

    /// The server's half of `choose_baselines`: fills in what a client with these acknowledgements
    /// is sent of the row. Returns false, with no baselines, if the newest is no longer known.
    [[nodiscard]] ENTANGLE_INLINE bool find_delta(const Row& row, const Layout::Share& share,
                                                  AckedSnapshots acked, Delta& delta) const {
        const wire::Ages ages = choose_baselines(acked, baseline_range(row));
        delta.layout = share.layout;
        delta.row = row.lanes + share.first_lane;
        delta.extrapolator = wire::Extrapolator{ages};
        return find_baselines(row, ages, share.first_lane, delta.baselines);
    }

    /// The same for ages that are already chosen, from `first_lane` on.
    [[nodiscard]] ENTANGLE_INLINE bool find_baselines(const Row& row, const wire::Ages& ages,
                                                      std::uint32_t first_lane,
                                                      wire::Baselines& baselines) const {
        const bool changed_in_each = has_kept_changing(row, ages[2]);
        if (!changed_in_each && !knows(row, newest_ - ages[0])) {
            return false;
        }
        for (std::size_t index = 0; index < ages.size(); ++index) {
            const SnapshotNumber snapshot = newest_ - ages[index];
            baselines[index] =
                (changed_in_each ? saved(row, snapshot + 1) : lanes_at(row, snapshot)) + first_lane;
        }
        return true;
    }

    /// Whether the entity changed in each of so many snapshots. Its past is then quick to find.
    [[nodiscard]] bool has_kept_changing(const Row& row, std::uint32_t snapshots) const {
        return row.last_change == newest_ && snapshots < cadence_.window &&
               (~row.changes & wire::low_bits(snapshots)) == 0;
    }
    /// For such an entity: how far from `Row::copies` its lanes of this age are. That is the same
    /// for all rows of one capacity.
    [[nodiscard]] std::size_t copy_at(const Row& row, std::uint32_t age) const {
        return pages_.offset_of(row.capacity, newest_ + 1 - age);
    }

    [[nodiscard]] BaselineRange baseline_range(const Row& row) const {
        return {newest_, row.reshaped, cadence_.window};
    }

    void prefetch_flags(EntityIndex index) const { base::prefetch(&flags_[index]); }
    /// Starts loading what `write_lanes` touches.
    void prefetch_change(EntityIndex index) const {
        base::prefetch(rows_[index].lanes);
        base::prefetch(saved(rows_[index], newest_));
        base::prefetch(&priority_inputs_[index]);
    }

    /// Starts loading a row's lanes, and its baselines of these ages if it changed in each
    /// snapshot.
    void prefetch_past(const Row& row, std::span<const std::uint32_t> ages) const {
        base::prefetch(row.lanes);
        for (const std::uint32_t age : ages) {
            base::prefetch(row.copies + copy_at(row, age));
        }
    }

    /// `none` if the entity is not in the history.
    [[nodiscard]] EntityIndex index_of(entt::entity entity) const {
        const auto place = static_cast<std::size_t>(entt::to_entity(entity));
        return place < indices_.size() && indices_[place].first == entity ? indices_[place].second
                                                                          : none;
    }
    /// The entity that a component's reference names, or `none` if that life is not here or has
    /// ended.
    [[nodiscard]] EntityIndex find_target(NetRef ref) const {
        const auto found = targets_.find(ref);
        return found == targets_.end() ? none : found->second;
    }
    [[nodiscard]] const Row& row(EntityIndex index) const { return rows_[index]; }
    [[nodiscard]] const EntityInfo& info(EntityIndex index) const { return infos_[index]; }
    /// The entity as the game's predicate is asked about it; null for a singleton, which all see.
    [[nodiscard]] entt::entity subject(EntityIndex index) const { return subjects_[index]; }
    /// Whether the entity began, or was reshaped, in the newest snapshot.
    [[nodiscard]] bool is_reshaped(EntityIndex index) const {
        // The flags spare the load of most rows.
        return flags_[index].concern != 0 &&
               (flags_[index].started != 0 || flags_[index].changed == 0) &&
               rows_[index].reshaped == newest_;
    }
    [[nodiscard]] const StepLog& steps() const { return steps_; }
    [[nodiscard]] SnapshotFlags flags(EntityIndex index) const { return flags_[index]; }
    [[nodiscard]] const PriorityInputs& priority_inputs(EntityIndex index) const {
        return priority_inputs_[index];
    }

    /// The entities with `SnapshotFlags::concerns_others` in the newest snapshot, and in the one
    /// before.
    [[nodiscard]] std::span<const EntityIndex> changed() const { return changed_; }
    [[nodiscard]] std::span<const EntityIndex> changed_before() const { return changed_before_; }
    /// The entities with `SnapshotFlags::started`.
    [[nodiscard]] std::span<const EntityIndex> started() const { return started_; }
    /// The entities whose layout, owner or group changed in the newest snapshot; some twice.
    [[nodiscard]] std::span<const EntityIndex> reclassified() const { return reclassified_; }
    /// The entities that ended in the newest snapshot.
    [[nodiscard]] std::span<const EntityIndex> ended() const { return ended_; }

    [[nodiscard]] SnapshotNumber newest() const { return newest_; }
    /// Whether any entity has ever had a parcel.
    [[nodiscard]] bool has_parcels() const { return has_parcels_; }
    [[nodiscard]] bool is_writing() const { return writing_; }
    /// Moves the tick that snapshots count from, for a world that has been loaded.
    void start_at(Tick tick) {
        ENTANGLE_ASSERT(newest_ == 0, "the start moves only before the first snapshot");
        cadence_.start = tick;
    }
    [[nodiscard]] const Cadence& cadence() const { return cadence_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return *catalog_; }
    [[nodiscard]] std::size_t size() const { return rows_.size() - free_.size() - ended_count_; }
    /// One more than the highest index.
    [[nodiscard]] std::size_t extent() const { return rows_.size(); }

    void validate() const;

private:
    /// Keeps one wild lane from drowning the rest in `travel`, or wrapping the sum.
    static constexpr std::uint32_t max_lane_travel = 4096;

    /// The lanes as they were just before the entity's change in a snapshot.
    [[nodiscard]] const Lane* saved(const Row& row, SnapshotNumber change) const {
        return row.copies + pages_.offset_of(row.capacity, change);
    }
    [[nodiscard]] bool knows(const Row& row, SnapshotNumber snapshot) const {
        return snapshot >= row.last_change ||
               (snapshot >= row.forgotten &&
                newest_ - row.first_change_after(snapshot) < cadence_.window);
    }
    /// Every write to a row's lanes, present or saved, gets its pointer here.
    [[nodiscard]] Lane* writable(const Row& row, const Lane* lanes) const {
        ENTANGLE_ASSERT(writing_ && row.last_change == newest_,
                        "a row is touched, which saves its past, before it is written");
        return const_cast<Lane*>(lanes);
    }
    void touch(EntityIndex index, Concern concern) {
        Row& row = rows_[index];
        if (row.last_change != newest_) {
            save_row(index);
        }
        const auto bits = static_cast<unsigned>(concern);
        row.concerned[0] = (bits & 1U) != 0 ? newest_ : row.concerned[0];
        row.concerned[1] = (bits & 2U) != 0 ? newest_ : row.concerned[1];
        flags_[index].concern |= bits & 3U;
    }
    void save_row(EntityIndex index);
    /// Logs a component as it is before this snapshot changes it, if a client may be drawing that.
    /// `part` is null if it is absent.
    StepLog::Step* save_step(EntityIndex index, const schema::Type& type, const Layout::Part* part);
    void save_steps(EntityIndex index, const Layout& next);
    /// Makes every client's next record of the entity a whole one.
    void reshape(EntityIndex index);
    void allocate_lanes(Row& row);
    /// Leaves the entity to be found only by its index.
    void unlist(const EntityInfo& info);
    void validate_layouts() const;

    const schema::Catalog* catalog_;
    Cadence cadence_;
    schema::Layouts layouts_;
    StepLog steps_{cadence_.window};
    ValueDiffer differ_;
    SnapshotNumber newest_ = 0;
    bool writing_ = false;
    bool has_parcels_ = false;

    // By `EntityIndex`. The flags are padded to whole words.
    std::vector<Row> rows_;
    std::vector<PriorityInputs> priority_inputs_;
    std::vector<EntityInfo> infos_;
    std::vector<entt::entity> subjects_;
    std::vector<SnapshotFlags> flags_;
    std::vector<EntityIndex> free_;
    /// By the number part of an `entt::entity`.
    std::vector<std::pair<entt::entity, EntityIndex>> indices_;
    /// Kept only if any component has a reference.
    entt::dense_map<NetRef, EntityIndex> targets_;
    bool has_references_ = std::ranges::any_of(
        catalog_->components, [](const schema::Type& type) { return type.root.has_references(); });

    std::vector<EntityIndex> changed_;
    std::vector<EntityIndex> changed_before_;
    std::vector<EntityIndex> started_;
    /// With those whom their change concerned.
    std::vector<std::pair<EntityIndex, Concern>> interpolating_;
    std::vector<EntityIndex> reclassified_;
    std::vector<EntityIndex> ended_;
    /// How many rows are of entities that have ended, in any snapshot.
    std::size_t ended_count_ = 0;

    RowPages pages_{cadence_.window};
};

} // namespace entangle::server
