#pragma once

#include <entangle/transport.hpp>

#include <algorithm>
#include <limits>

namespace entangle::connection {

/// Finds the rate of a bottleneck that drops without a queue. Its loss looks like a radio's noise,
/// but falls when the rate does. So new loss starts a trial at a lower rate, and the limit stays
/// only if the trial helps. Rates are in bytes a second.
class LossLimit {
public:
    static constexpr double none = std::numeric_limits<double>::infinity();

    /// No limit is set below `min_rate`.
    explicit LossLimit(double min_rate);

    /// Outcomes come in the order of their packets.
    void delivered(std::size_t bytes, Time sent);
    void lost(Time sent);
    /// Draws conclusions from the outcomes so far.
    void review(Duration round_trip, Time now);
    /// Disregards the packets sent so far, whose loss has another cause.
    void excuse(Time now);

    [[nodiscard]] double limit() const { return limit_; }
    /// Whether the rate should not rise just now.
    [[nodiscard]] bool is_testing() const {
        return phase_ == Phase::measuring || phase_ == Phase::trying;
    }

private:
    enum class Phase : std::uint8_t {
        watching,  ///< For loss beyond the noise.
        measuring, ///< That loss afresh, since the packets that raised the alarm overstate it.
        trying,    ///< A rate below what arrived.
        probing,   ///< Above the ceiling, in growing steps, in case the bottleneck has gone.
    };

    /// The packets sent since the phase began.
    struct Tally {
        /// When the first and the last delivered packet were sent. The first send is not counted.
        Time first{};
        Time last{};
        double packets = 0;
        double losses = 0;
        double bytes = 0;
        /// Packets delivered since the last loss, and when that one was sent.
        int clean_run = 0;
        Time last_loss{};
        bool started = false;

        [[nodiscard]] double loss() const { return losses / packets; }
        [[nodiscard]] Duration span() const { return last - first; }
        [[nodiscard]] Duration clean_for() const { return last - std::max(first, last_loss); }
    };

    void begin(Phase phase, Time now);
    /// Goes back to the ceiling, and watches.
    void settle(Time now);
    void watch(Time now);
    void measure(Time now);
    void judge_trial(Duration round_trip, Time now);
    void probe(Duration round_trip, Time now);
    [[nodiscard]] bool may_hide_loss() const;
    void accept_noise(double loss, Time now);
    void begin_probing(Time now);

    double min_rate_;
    double limit_ = none;
    /// The rate that the bottleneck is thought to take.
    double ceiling_ = none;
    /// The loss that does not depend on the rate, and when to check that again.
    double noise_ = 0;
    Time recheck_ = Time::max();
    /// The packets delivered since the last loss, in any phase.
    double since_loss_ = 0;

    Phase phase_ = Phase::watching;
    Time since_ = Time::min();
    Tally tally_;
    /// The loss that the trial is compared with.
    double loss_before_ = 0;
    Time next_probe_ = Time::max();
    /// The steps that the present probe has passed, and the rate of the last.
    int probe_steps_ = 0;
    double passed_ = 0;
    /// How far a failed probe moves the ceiling towards that rate. It falls each time the ceiling
    /// turns out too high.
    double trust_ = 0;

    /// The log of the odds that recent loss is beyond the noise, and what each outcome adds to it.
    double suspicion_ = 0;
    double if_lost_ = 0;
    double if_delivered_ = 0;
};

} // namespace entangle::connection
