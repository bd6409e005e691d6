#pragma once

#include "base/ring.hpp"

#include <entangle/time.hpp>

#include <optional>
#include <utility>

namespace entangle::base {

/// Counts the buffers that a pool has lent, so that the pool can free what only a burst needed.
class Usage {
public:
    void lend(std::size_t count = 1) { peak_ = std::max(peak_, lent_ += count); }
    void take_back(std::size_t count = 1) {
        ENTANGLE_ASSERT(count <= lent_, "a pool takes back only buffers that it lent");
        lent_ -= count;
    }

    /// Every few seconds, cuts the pool to twice the most buffers that were out at once in that
    /// period. Steady traffic never needs more.
    template <typename Spares>
    void trim(Spares& spares, Time now) {
        if (const std::optional<std::size_t> most = take_limit(now)) [[unlikely]] {
            while (spares.size() + lent_ > *most) {
                spares.pop_back();
            }
        }
    }

    // A ring's elements are the buffers that are lent, so for a ring these two serve.
    /// Call it before the ring gets smaller, or after it has grown.
    template <typename T>
    void note(const Ring<T>& ring) {
        peak_ = std::max(peak_, lent_ = ring.size());
    }
    template <typename T>
    void trim(Ring<T>& ring, Time now) {
        note(ring);
        if (const std::optional<std::size_t> most = take_limit(now)) [[unlikely]] {
            ring.shrink(*most);
        }
    }

private:
    static constexpr Duration period = std::chrono::seconds{5};
    static constexpr std::size_t slack = 8;

    std::optional<std::size_t> take_limit(Time now) {
        if (now < next_trim_) {
            return std::nullopt;
        }
        next_trim_ = now + period;
        return 2 * std::exchange(peak_, lent_) + slack;
    }

    std::size_t lent_ = 0;
    std::size_t peak_ = 0;
    Time next_trim_ = Time::min();
};

} // namespace entangle::base
