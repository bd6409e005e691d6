#include "wire/pivots.hpp"

#include <cmath>

namespace entangle::wire {
namespace {

/// Rounds to the nearest, and gives the same on every processor.
std::int64_t whole_root(std::int64_t square) {
    auto root = static_cast<std::int64_t>(std::sqrt(static_cast<double>(square))) + 1;
    while (root > 0 && root * (root - 1) >= square) {
        --root;
    }
    return root;
}

} // namespace

void RestatedBaselines::copy(const RowFormat& format, Baselines& rows) {
    lanes_.resize(std::max(lanes_.size(), rows.size() * format.size() + pack_lanes));
    for (Lane* next = lanes_.data(); const Lane*& row : rows) {
        const Lane* original = std::exchange(row, next);
        next = std::copy_n(original, format.size(), next);
    }
}

/// A part may come out too large for its lane, and wrap. Only differences are taken of it.
void RestatedBaselines::set_pivot(Lane* rotation, Lane pivot, LaneFormat part) {
    const Lane before = std::exchange(rotation[0], pivot);
    if (before == pivot) {
        return;
    }
    // A part counts from `middle`, in levels of which a whole has `middle` times the root of 2.
    const auto middle = static_cast<std::int64_t>(low_bits(part.width - 1U));
    std::array<std::int64_t, 4> parts{};
    std::int64_t rest = 2 * middle * middle;
    for (Lane place = 0, lane = 1; place < parts.size(); ++place) {
        parts[place] = place == before ? 0 : rotation[lane++] - middle;
        rest -= parts[place] * parts[place];
    }
    parts[before] = whole_root(std::max<std::int64_t>(rest, 0));
    const std::int64_t sign = parts[pivot] < 0 ? -1 : 1;
    for (Lane place = 0, lane = 1; place < parts.size(); ++place) {
        if (place != pivot) {
            rotation[lane++] = wrap(static_cast<Lane>(middle + sign * parts[place]), part);
        }
    }
}

} // namespace entangle::wire
