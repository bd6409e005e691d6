#pragma once

#include "base/assert.hpp"

#include <entangle/transport.hpp>

#include <algorithm>

namespace entangle::transports {

/// Counts the buffers that a pool has lent, so that the pool can free what only a burst needed.
class Usage {
public:
    void lend() { peak_ = std::max(peak_, ++lent_); }
    void take_back(std::size_t count = 1) {
        ENTANGLE_ASSERT(count <= lent_, "a pool takes back only buffers that it lent");
        lent_ -= count;
    }

    /// Every few seconds, cuts the pool to twice the most buffers that were out at once in that
    /// period. Steady traffic never needs more.
    template <typename Spares>
    void trim(Spares& spares, Time now) {
        if (now >= next_trim_) [[unlikely]] {
            spares.resize(std::min(spares.size(), 2 * peak_ + slack - lent_));
            peak_ = lent_;
            next_trim_ = now + period;
        }
    }

private:
    static constexpr Duration period = std::chrono::seconds{5};
    static constexpr std::size_t slack = 8;

    std::size_t lent_ = 0;
    std::size_t peak_ = 0;
    Time next_trim_ = Time::min();
};

} // namespace entangle::transports
