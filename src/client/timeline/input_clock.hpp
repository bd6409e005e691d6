#pragma once

#include "base/assert.hpp"
#include "client/timeline/outage_memory.hpp"
#include "client/timeline/steered_offset.hpp"

namespace entangle::client {

/// The clock that a client steps by. It runs far enough ahead of the server that inputs arrive just
/// before they are needed. All times are in ticks.
class InputClock {
public:
    explicit InputClock(double tick_rate)
        : tick_rate_{tick_rate},
          offset_{{32, 0.25, 0.05, std::max(0.3 * tick_rate, 4.0), 0.15 * tick_rate}},
          outages_{tick_rate, 0, 0.1} {}

    /// Takes an offset from local time that would have been just enough for one packet.
    void add_sample(double offset, double local) {
        offset_.add_sample(offset);
        outages_.add(local, offset - quickest());
    }
    /// Lost packets have held the inputs up for this long, until a later one repeated them.
    void add_gap(double ticks, double local) { outages_.add(local, ticks); }

    /// Steers to the slowest sample that is worth waiting for. `interval` is the time between
    /// packets. Returns whether the clock jumped.
    bool advance(double local, double loss, double interval) {
        ENTANGLE_ASSERT(running(), "the input clock advances only once it has a sample");
        const double least = quickest();
        // An input that takes a quarter of a second longer than the quickest is given up on.
        const double limit = least + std::max(0.25 * tick_rate_, 2.0);
        double slowest = least;
        for (const double sample : offset_.samples()) {
            slowest = sample <= limit ? std::max(slowest, sample) : slowest;
        }
        // Each interval of margin lets one more packet make up for a lost one.
        const double margin = (loss > 0.04 ? 2 : 1) * (loss > 0.01 ? interval : 1) + 0.1;
        const double slack = slowest + margin - least;
        const double before =
            std::exchange(slack_, std::max(slack, outages_.slack_beyond(slack) + 0.1));
        // Slack that is no longer needed does no harm, so it is run off and causes no jump.
        const double ahead = std::max(offset_.offset() - (least + slack_), 0.0);
        spare_ = std::clamp(spare_ + before - slack_, 0.0, ahead);
        return offset_.steer(local, least + slack_, 0, spare_);
    }

    /// For how long after its first packet an input can still arrive in time.
    [[nodiscard]] double slack() const { return slack_; }
    [[nodiscard]] bool running() const { return !offset_.samples().empty(); }
    [[nodiscard]] double at(double local) const { return local + offset_.offset(); }

private:
    [[nodiscard]] double quickest() const { return std::ranges::min(offset_.recent_samples()); }

    double tick_rate_;
    SteeredOffset offset_;
    OutageMemory outages_;
    double slack_ = 0;
    /// How much of the clock's lead over its target comes from slack that has been given up.
    double spare_ = 0;
};

} // namespace entangle::client
