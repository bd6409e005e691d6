#pragma once

#include "server/interest/interest.hpp"
#include "server/scope/client_scope.hpp"

namespace entangle::server {

/// The entities that have ended, for as long as a client may await their last states.
///
/// A last state may be sent again after the entities that it names have ended or left view. So who
/// may be sent which of its references is decided once, in the snapshot in which the entity ends.
class EndedEntities {
public:
    /// `scopes` is by viewer.
    EndedEntities(const SnapshotHistory& history, interest::Interest& interest,
                  std::vector<ClientScope>& scopes, std::pmr::memory_resource* memory)
        : history_{&history}, interest_{&interest}, scopes_{&scopes}, memory_{memory} {}

    /// Removes from the history the last states that no client awaits. Call it first in a snapshot.
    void release(SnapshotHistory& history);
    /// Sends a despawn to all who see the entities that the history lists as `ended`. Each brings
    /// the last state, unless that is out of the client's reach. `maybe_hidden` are those of them
    /// that a watcher may have lost the right to see since the last snapshot.
    void add(std::span<const EntityIndex> maybe_hidden);
    /// Judges the new last states' references to living entities. Call it after interest's update.
    /// `is_seen(viewer, ref)` tells whether a viewer sees a living entity.
    template <typename IsSeen>
    void allow_living_targets(const IsSeen& is_seen) {
        for (const Ended& ended : newest()) {
            allow_targets(ended, [&](ViewerIndex viewer, NetRef ref, const StoredParcel&) {
                return is_seen(viewer, ref);
            });
            if (const auto found = allowed_.find(ended.entity); found != allowed_.end()) {
                std::ranges::sort(found->second);
            }
        }
    }

    /// Whether the viewer may be sent this reference of the entity's last state.
    [[nodiscard]] bool allows(ViewerIndex viewer, EntityIndex entity, NetRef ref) const;

private:
    /// An entity that has ended, and the watchers that may not have acknowledged its despawn.
    struct Ended {
        EntityIndex entity = none;
        std::pmr::vector<interest::Watcher> awaiting;
    };

    struct JustEnded {
        EntityIndex entity = none;
        bool maybe_hidden = false;
    };

    [[nodiscard]] std::span<const Ended> newest() const {
        return std::span{ended_}.last(history_->ended().size());
    }
    [[nodiscard]] bool saw_end_of(ViewerIndex viewer, NetRef ref, const StoredParcel& parcel) const;

    /// Asks only about the parcels that a watcher has yet to acknowledge.
    template <typename Allows>
    void allow_targets(const Ended& ended, const Allows& allows_target) {
        for (const StoredParcel& parcel : history_->info(ended.entity).parcels) {
            if (parcel.value().refs.empty()) {
                continue;
            }
            for (const interest::Watcher watcher : ended.awaiting) {
                if (!lacks(watcher, ended.entity, parcel)) {
                    continue;
                }
                for (const NetRef ref : parcel.value().refs) {
                    if (ref && allows_target(watcher.viewer, ref, parcel)) {
                        allowed_.try_emplace(ended.entity, memory_)
                            .first->second.emplace_back(watcher.viewer, ref);
                    }
                }
            }
        }
    }
    void close_slots(const Ended& ended);
    [[nodiscard]] bool awaits(interest::Watcher watcher, EntityIndex entity) const;
    [[nodiscard]] bool lacks(interest::Watcher watcher, EntityIndex entity,
                             const StoredParcel& parcel) const;

    const SnapshotHistory* history_;
    interest::Interest* interest_;
    std::vector<ClientScope>* scopes_;
    std::pmr::memory_resource* memory_;

    std::vector<Ended> ended_;
    /// By ended entity: who may be sent which of its references, sorted.
    entt::dense_map<EntityIndex, std::pmr::vector<std::pair<ViewerIndex, NetRef>>> allowed_;
    /// Empty except during `add`.
    entt::dense_map<NetRef, JustEnded> just_ended_;
};

} // namespace entangle::server
