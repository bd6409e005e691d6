#pragma once

#include "server/history/snapshot_history.hpp"

namespace entangle::mesh {

/// Keeps an entity going at its last speed for a moment, while no server steps it. Without this its
/// watchers would see it stop and jump at each border.
class Coast {
public:
    Coast() = default;

    /// Goes on from the component `position` as the entity did into the history's newest snapshot.
    Coast(const server::SnapshotHistory& history, server::EntityIndex index,
          const std::byte* position, std::int64_t snapshots) {
        const server::Row& row = history.row(index);
        const schema::PositionField& field = *history.catalog().position;
        const schema::Type& type = history.catalog().components[field.component];
        const schema::Layout::Part* part = row.layout->find(type);
        if (part == nullptr || part->lane_count == 0 || row.last_change != history.newest() ||
            row.reshaped == history.newest()) {
            return;
        }
        const wire::Lane* before = history.lanes_at(row, history.newest() - 1) + part->first_lane;
        for (const schema::Leaf& leaf : type.leaves) {
            const wire::LaneFormat format = type.lanes[leaf.first_lane];
            const bool is_axis = std::ranges::any_of(field.axes, [&](const wire::Scalar& axis) {
                return axis.offsets == leaf.scalar.offsets;
            });
            if (is_axis && leaf.scalar.lane_count() == 1 && format.continuous &&
                count_ < axes_.size()) {
                Axis& axis = axes_[count_++];
                axis.scalar = &leaf.scalar;
                axis.step = wire::difference(row.lanes[part->first_lane + leaf.first_lane],
                                             before[leaf.first_lane], format);
                leaf.scalar.quantise(position, &axis.lane);
            }
        }
        snapshots_left_ = snapshots;
    }

    /// Moves the component on by a snapshot, but not out of its range.
    void advance(std::byte* position) {
        if (snapshots_left_ == 0 || position == nullptr) {
            return;
        }
        --snapshots_left_;
        for (Axis& axis : std::span{axes_}.first(count_)) {
            const wire::Lane next = axis.lane + static_cast<wire::Lane>(axis.step);
            wire::Lane kept = 0;
            axis.scalar->dequantise(&next, position);
            if (axis.scalar->quantise(position, &kept) && kept == next) {
                axis.lane = next;
            }
            axis.scalar->dequantise(&axis.lane, position);
        }
    }

private:
    struct Axis {
        const wire::Scalar* scalar = nullptr;
        wire::Lane lane = 0;
        std::int32_t step = 0;
    };

    std::array<Axis, 3> axes_{};
    std::size_t count_ = 0;
    std::int64_t snapshots_left_ = 0;
};

} // namespace entangle::mesh
