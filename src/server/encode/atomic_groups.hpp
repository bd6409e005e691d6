#pragma once

#include "server/scope/client_scope.hpp"

namespace entangle::server {

/// The slots that must reach a client together: each of the game's groups, and all that the
/// client predicts.
class AtomicGroups {
public:
    struct Members {
        std::span<const SlotIndex> slots;
        /// The predicted group is sent in every snapshot, changed or not, to confirm the
        /// prediction.
        bool predicted = false;
    };

    /// Finds the groups that are due, and that no transfer holds back. The predicted one comes
    /// first.
    void collect(ClientScope& scope, const SnapshotHistory& history);
    [[nodiscard]] std::span<const Members> due() const { return groups_; }

private:
    /// Leaves out the groups that are at rest.
    void list_members(const ClientScope& scope);

    /// The groups with a member that is predicted, or may be due.
    std::vector<NetId> stirring_;
    /// Each slot of those, after its group's id; the predicted group's is invalid.
    std::vector<std::pair<NetId, SlotIndex>> members_;
    std::vector<NetId> predicted_groups_;
    std::vector<SlotIndex> slots_;
    std::vector<Members> groups_;
};

} // namespace entangle::server
