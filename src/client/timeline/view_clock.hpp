#pragma once

#include "client/timeline/outage_memory.hpp"
#include "client/timeline/steered_offset.hpp"

namespace entangle::client {

/// The clock of the view tick, at which other entities are shown. It runs just far enough behind
/// the arriving snapshots that there is nearly always a newer one. All times are in ticks.
class ViewClock {
public:
    explicit ViewClock(double tick_rate)
        : sample_span_{tick_rate / 60},
          max_slowed_{0.15 * tick_rate},
          offset_{{256, 0.08, 0.3, std::max(0.5 * tick_rate, 4.0), 0.1 * tick_rate}},
          outages_{tick_rate, 0.01, 0.15} {}

    /// Notes the arrival of a tick newer than all before. `interval` is the ticks between
    /// snapshots. The sample is the offset that would have run out of snapshots just now.
    void arrived(double tick, double interval, double local) {
        const bool is_first = offset_.samples().empty();
        const double ran_out = is_first ? tick - interval : newest_;
        if (is_first || local > last_arrival_) {
            // After a long frame, snapshots were waiting. Only the frames can run out of them.
            first_of_update_ =
                ran_out -
                (is_first ? local
                          : std::min(local, last_advance_ + std::max(sample_span_, 1.0) * 1.25));
        }
        const double sample = std::max(ran_out - local, first_of_update_);
        // At a high rate the snapshots of a sixtieth of a second share a sample, so that the
        // samples reach as far back.
        if (!is_first && std::floor(tick / sample_span_) == std::floor(newest_ / sample_span_)) {
            offset_.lower_last_sample(sample);
        } else {
            offset_.add_sample(sample);
        }
        outages_.add(local, best() - sample);
        last_arrival_ = local;
        newest_ = tick;
        target_.reset();
    }

    /// `max_added` is the most delay to add for late snapshots. Only a jump takes the clock back,
    /// and then only over ticks that had not arrived.
    void advance(double local, double max_added) {
        const double elapsed = std::max(local - std::exchange(last_advance_, local), 0.0);
        if (!offset_.samples().empty()) {
            target_ = target_ ? *target_ : find_target(max_added);
            // Out of snapshots, the view slows at once, so that it has less to guess and to wait
            // for afterwards.
            const double guessed = tick_ - newest_;
            const bool is_starved = guessed > 0 && guessed < std::min(max_slowed_, max_added);
            const bool jumped = offset_.steer(local, *target_, is_starved ? elapsed / 2 : 0, 0);
            tick_ = std::max(jumped ? shown_until_ : tick_, local + offset_.offset());
            shown_until_ = std::min(tick_, newest_);
        }
    }

    [[nodiscard]] double tick() const { return tick_; }
    [[nodiscard]] double newest() const { return newest_; }

    /// The offset from local time that the quickest snapshots allow. One must have arrived.
    [[nodiscard]] double best() const { return std::ranges::max(offset_.recent_samples()); }

private:
    [[nodiscard]] double find_target(double max_added) const {
        const double best = this->best();
        double worst = best;
        double second_worst = best;
        for (const double sample : offset_.samples()) {
            if (sample >= best - max_added) {
                second_worst = std::min(second_worst, std::max(worst, sample));
                worst = std::min(worst, sample);
            }
        }
        constexpr double margin = 0.1;
        // One late snapshot in a full set of samples is ignored, rather than delaying everything
        // for it.
        const double slack = best - (offset_.is_full() ? second_worst : worst);
        return best - std::max(slack, std::min(outages_.slack_beyond(slack), max_added)) - margin;
    }

    double sample_span_;
    /// For how many ticks past the newest snapshot the clock runs at half speed.
    double max_slowed_;
    SteeredOffset offset_;
    OutageMemory outages_;
    /// The local times of the last `advance` and the last arrival, and the first sample taken then.
    double last_advance_ = 0;
    double last_arrival_ = 0;
    double first_of_update_ = 0;
    /// Kept until the next arrival.
    std::optional<double> target_;
    double newest_ = 0;
    double tick_ = 0;
    double shown_until_ = 0;
};

} // namespace entangle::client
