#pragma once

// The one rule by which a delta's baselines are chosen. The wire never names them, so both ends
// must apply this rule to the same acknowledged snapshots. docs/architecture.md says why they do.

#include "protocol/cadence.hpp"
#include "wire/extrapolator.hpp"

namespace entangle::protocol {

/// The three newest snapshots in which a slot was sent and acknowledged, newest first; 0 where
/// there are fewer.
using AckedSnapshots = std::array<SnapshotNumber, 3>;

/// The snapshots that may serve as an entity's second and third baseline.
struct BaselineRange {
    SnapshotNumber now = 0;
    /// The entity's last reshape. Rows from before it have another meaning.
    SnapshotNumber floor = 0;
    std::uint32_t window = 0;

    [[nodiscard]] bool contains(SnapshotNumber snapshot) const {
        return snapshot >= std::max<SnapshotNumber>(floor, 1) && now - snapshot < window;
    }
};

/// The newest acknowledged snapshot is always the first baseline; if the server no longer knows
/// that row, it sends no delta. An older one that is out of range is replaced by the next newer.
inline wire::Ages choose_baselines(const AckedSnapshots& acked, const BaselineRange& range) {
    wire::Ages ages{range.now - acked[0]};
    for (std::size_t index = 1; index < ages.size(); ++index) {
        ages[index] = range.contains(acked[index]) ? range.now - acked[index] : ages[index - 1];
    }
    return ages;
}

} // namespace entangle::protocol
