#pragma once

#include <entangle/ids.hpp>

#include <algorithm>

namespace entangle::protocol {

/// Numbers a server's sends, from 1. 0 means never.
using SnapshotNumber = std::uint32_t;

/// When a server sends snapshots, and how it codes them. The welcome tells the client.
struct Cadence {
    Tick start{};
    std::uint32_t ticks_per_snapshot = 1;
    /// The depth of the server's history, 32 or 64 snapshots. Baselines must be younger than this.
    std::uint32_t window = 32;
    /// Ids are sent as their distance from this one.
    NetId first_id{1};

    /// A packet from more than this many snapshots before the newest is too late to use. They cover
    /// an eighth of a second at least, which is as long as a client waits for an overtaken packet.
    [[nodiscard]] SnapshotNumber max_lateness(std::uint32_t tick_rate) const {
        return std::max(16U, tick_rate / (8 * ticks_per_snapshot));
    }
    [[nodiscard]] bool is_snapshot_tick(Tick tick) const {
        return (tick - start) % ticks_per_snapshot == 0;
    }
    [[nodiscard]] Tick tick_of(SnapshotNumber snapshot) const {
        return start + std::int64_t{snapshot} * ticks_per_snapshot;
    }
};

} // namespace entangle::protocol
