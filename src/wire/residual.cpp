#include "wire/residual.hpp"

namespace entangle::wire {
namespace {

constexpr unsigned waking_order = 2;

/// A narrow count or flag costs less whole than as a difference.
bool is_sent_whole(LaneFormat format) {
    return format.width <= (format.continuous ? 4 : 8);
}

} // namespace

void put_still_lanes(BitCursor& out, std::span<const LaneFormat> formats, const Lane* row,
                     const Baselines& rows) {
    for (std::size_t first = 0; first < formats.size(); first += block_lanes) {
        const std::size_t end = std::min(first + block_lanes, formats.size());
        if (formats.size() > block_lanes) {
            const bool woken = wakes(formats.subspan(first, end - first), row + first,
                                     {rows[0] + first, rows[1] + first, rows[2] + first});
            out.put(woken ? 1 : 0, 1);
            if (!woken) {
                continue;
            }
        }
        for (std::size_t lane = first; lane < end; ++lane) {
            const LaneFormat format = formats[lane];
            if (!is_still(rows, lane, format)) {
                continue;
            }
            const std::int32_t change = difference(row[lane], rows[0][lane], format);
            out.put(change != 0 ? 1 : 0, 1);
            if (change != 0 && is_sent_whole(format)) {
                out.put(row[lane], format.width);
            } else if (change != 0) {
                put_residual(out, zigzag(change) - 1, waking_order);
            }
        }
    }
}

void get_still_lanes(BitReader& in, std::span<const LaneFormat> formats, Lane* row,
                     const Baselines& rows) {
    for (std::size_t first = 0; first < formats.size(); first += block_lanes) {
        if (formats.size() > block_lanes && !in.flag()) {
            continue;
        }
        for (std::size_t lane = first; lane < std::min(first + block_lanes, formats.size());
             ++lane) {
            const LaneFormat format = formats[lane];
            if (!is_still(rows, lane, format) || !in.flag()) {
                continue;
            }
            if (is_sent_whole(format)) {
                row[lane] = static_cast<Lane>(in.get(format.width));
            } else {
                const auto change = static_cast<Lane>(unzigzag(get_residual(in, waking_order) + 1));
                row[lane] = wrap(rows[0][lane] + change, format);
            }
        }
    }
}

} // namespace entangle::wire
