#include "wire/residual.hpp"

namespace entangle::wire {

void get_still_lanes(BitReader& in, const RowFormat& format, Lane* row, const Baselines& rows,
                     bool not_empty) {
    for (std::size_t lane = 0; std::exchange(not_empty, false) || in.flag(); ++lane) {
        std::uint32_t gap = get_residual(in, still_gap_order(format));
        while (lane < format.size() && (!is_still(rows, lane, format[lane]) || gap-- > 0)) {
            ++lane;
        }
        if (lane == format.size()) {
            in.fail();
            return;
        }
        const LaneFormat own = format[lane];
        if (is_sent_whole(own)) {
            row[lane] = static_cast<Lane>(in.get(own.width));
        } else {
            const std::int32_t change = unzigzag(get_residual(in, still_change_order) + 1);
            row[lane] = wrap(rows[0][lane] + static_cast<Lane>(change), own);
        }
    }
}

} // namespace entangle::wire
