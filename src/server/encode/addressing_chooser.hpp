#pragma once

#include "server/scope/block.hpp"

namespace entangle::server {

/// The best `Addressing::order` for `gaps` gaps that skip `skipped` slots in all.
inline unsigned order_for(std::size_t skipped, std::size_t gaps) {
    return std::min(wire::bits_for(skipped / std::max<std::size_t>(gaps, 1) / 2),
                    Addressing::max_order);
}

/// Picks the cheaper `Addressing` for a set of slots, which it is given block by block.
class AddressingChooser {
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
    /// Whether the last block ended in a taken slot, so that a run goes on.
    Bits carry_ = 1;
};

} // namespace entangle::server
