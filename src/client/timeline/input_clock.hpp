#pragma once

#include "base/assert.hpp"
#include "client/timeline/steered_offset.hpp"

namespace entangle::client {

/// The clock that a client steps by. It runs far enough ahead of the server that inputs arrive just
/// before they are needed. All times are in ticks.
class InputClock {
public:
    explicit InputClock(double tick_rate)
        : tick_rate_{tick_rate},
          offset_{{32, 0.25, 0.05, std::max(0.3 * tick_rate, 4.0), 0.15 * tick_rate}} {}

    /// Takes an offset from local time that would have been just enough for one packet.
    void add_sample(double offset) { offset_.add_sample(offset); }

    /// Steers to the slowest sample that is worth waiting for. Returns whether the clock jumped.
    bool advance(double local, double loss) {
        ENTANGLE_ASSERT(running(), "the input clock advances only once it has a sample");
        const double quickest = std::ranges::min(offset_.recent_samples());
        // An input that takes a quarter of a second longer than the quickest is given up on.
        const double limit = quickest + std::max(0.25 * tick_rate_, 2.0);
        double slowest = quickest;
        for (const double sample : offset_.samples()) {
            slowest = sample <= limit ? std::max(slowest, sample) : slowest;
        }
        // Each tick of margin lets one more packet make up for a lost one.
        const double margin = loss > 0.12 ? 2.1 : 1.1;
        return offset_.steer(local, slowest + margin);
    }

    [[nodiscard]] bool running() const { return !offset_.samples().empty(); }
    [[nodiscard]] double at(double local) const { return local + offset_.offset(); }

private:
    double tick_rate_;
    SteeredOffset offset_;
};

} // namespace entangle::client
