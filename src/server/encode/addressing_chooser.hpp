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

    /// `ops` is about how many of the records are not plain deltas.
    [[nodiscard]] Addressing best(std::size_t ops) const {
        ops = std::min(ops, count_);
        const std::size_t skipped = span_ - count_;
        const unsigned gap_order = order_for(skipped, count_);
        const unsigned skip_order = order_for(skipped, runs_);
        const std::size_t sparse_bits = count_ * (gap_order + 1) + (skipped >> gap_order);
        const std::size_t dense_bits = runs_ * (skip_order + 5);
        // In eighths of a bit: one delta in eight keeps its op, and each other op needs the escape.
        const auto terse_gain = [&](std::size_t skips) {
            const std::size_t cost = 8 * terse_escape_bits * (ops + skips + 1);
            return (7 * (count_ - ops) - std::min(7 * (count_ - ops), cost)) / 8;
        };
        return sparse_bits + terse_gain(runs_) < dense_bits + terse_gain(0)
                   ? Addressing{true, gap_order, terse_gain(0) > 0}
                   : Addressing{false, skip_order, terse_gain(runs_) > 0};
    }

private:
    std::size_t count_ = 0;
    std::size_t runs_ = 0;
    std::size_t span_ = 0;
    /// Whether the last block ended in a taken slot, so that a run goes on.
    Bits carry_ = 1;
};

} // namespace entangle::server
