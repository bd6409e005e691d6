#pragma once

// The one rule by which a delta's baselines are chosen. The wire never names them, so both ends
// must apply this rule to the same acknowledged snapshots. docs/architecture.md says why they do.

#include "protocol/cadence.hpp"
#include "wire/extrapolator.hpp"

namespace entangle::protocol {

/// The snapshots in which a slot was sent and acknowledged, as far as they can be baselines.
struct AckedSnapshots {
    /// 0 if there is none.
    SnapshotNumber newest = 0;
    /// Bit `i` is set if the snapshot `i` before the newest is among them.
    std::uint32_t bits = 0;

    bool operator==(const AckedSnapshots&) const = default;

    /// With a newer one.
    [[nodiscard]] AckedSnapshots with(SnapshotNumber snapshot) const {
        return {snapshot, static_cast<std::uint32_t>(std::uint64_t{bits}
                                                     << std::min(snapshot - newest, 32U)) |
                              1U};
    }
};

/// The snapshots that may serve as an entity's second and third baseline.
struct BaselineRange {
    SnapshotNumber now = 0;
    /// The entity's last reshape. Rows from before it have another meaning.
    SnapshotNumber floor = 0;
    std::uint32_t window = 0;

    /// The age of the oldest.
    [[nodiscard]] std::uint32_t depth() const {
        return std::min(now - std::max<SnapshotNumber>(floor, 1), window - 1);
    }
};

/// Baselines that are further apart amplify rounding less, but are slower to show a turn. So the
/// second is only further off if the first has to be carried far. One that is very old is of an
/// entity at rest, whose last two rows say whether it had stopped.
inline constexpr std::uint32_t max_second_gap = 2;
inline constexpr std::uint32_t third_gap = 4;
constexpr std::uint32_t second_gap(std::uint32_t age) {
    return age >= 4 && age < 16 ? max_second_gap : 1;
}
/// Baselines are among this many of a slot's newest acknowledged snapshots.
inline constexpr std::uint32_t max_baseline_rows = 1 + max_second_gap + third_gap;

/// How far the nearest snapshot of `bits` is from the newest, if it must be `least` at least, which
/// is below 64. Without one, it is `otherwise`.
ENTANGLE_INLINE std::uint32_t nearest_from(std::uint32_t bits, std::uint32_t least,
                                           std::uint32_t otherwise) {
    const std::uint64_t rest = std::uint64_t{bits} >> least;
    return rest != 0 ? least + static_cast<std::uint32_t>(std::countr_zero(rest)) : otherwise;
}

/// The newest acknowledged snapshot is always the first baseline; if the server no longer knows
/// that row, it sends no delta. Each further one is the newest in range that keeps its gap. Without
/// one, the second is any in range, and the third repeats the second.
ENTANGLE_INLINE wire::Ages choose_baselines(AckedSnapshots acked, const BaselineRange& range) {
    const std::uint32_t age = range.now - acked.newest;
    const std::uint32_t reach = std::min(range.depth() - std::min(range.depth(), age), 31U);
    const auto bits = static_cast<std::uint32_t>(acked.bits & wire::low_bits(reach + 1));
    const std::uint32_t second = nearest_from(bits, second_gap(age), bits >> 1U & 1U);
    return {age, age + second, age + nearest_from(bits, second + third_gap, second)};
}

/// The same without a branch, for a slot that has three baselines in range. For any other, the
/// third is out of range.
ENTANGLE_INLINE wire::Ages usual_baselines(AckedSnapshots acked, SnapshotNumber now) {
    const auto nearest = [&](std::uint32_t least) {
        return least + static_cast<std::uint32_t>(
                           std::countr_zero(std::uint64_t{acked.bits} >> (least & 63U)));
    };
    const std::uint32_t age = now - acked.newest;
    const std::uint32_t second = nearest(second_gap(age));
    return {age, age + second, age + nearest(second + third_gap)};
}

/// The bits of `acked` that can bear on a baseline, now or after any further acknowledgements.
inline std::uint32_t relevant_bits(AckedSnapshots acked) {
    const std::uint32_t second = nearest_from(acked.bits, max_second_gap, 31);
    return static_cast<std::uint32_t>(
        wire::low_bits(nearest_from(acked.bits, second + third_gap, 31) + 1));
}

} // namespace entangle::protocol
