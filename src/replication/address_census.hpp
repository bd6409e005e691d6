#pragma once

#include "replication/view.hpp"

namespace entangle::replication {

/// The order of the code for so many gaps, which skip so many slots in all.
inline unsigned order_for(std::size_t skipped, std::size_t gaps) {
    return std::min(wire::bits_for(skipped / std::max<std::size_t>(gaps, 1) / 2),
                    Addressing::max_order);
}

/// Picks the cheaper way to address the slots that it is shown, block by block.
class AddressCensus {
public:
    void add(std::size_t block, Bits slots) {
        count_ += wire::count_bits(slots);
        runs_ += wire::count_bits(slots & ~(slots << 1U | std::exchange(carry_, slots >> 63U)));
        span_ = slots == 0 ? span_ : block * 64 + wire::bits_for(slots);
    }

    [[nodiscard]] Addressing best() const {
        const std::size_t skipped = span_ - count_;
        const unsigned gap_order = order_for(skipped, count_);
        const unsigned skip_order = order_for(skipped, runs_);
        const std::size_t sparse_bits = count_ * (gap_order + 1) + (skipped >> gap_order);
        return sparse_bits < runs_ * (skip_order + 5) ? Addressing{true, gap_order}
                                                      : Addressing{false, skip_order};
    }

private:
    std::size_t count_ = 0;
    std::size_t runs_ = 0;
    std::size_t span_ = 0;
    Bits carry_ = 1;
};

} // namespace entangle::replication
