#pragma once

#include <entangle/transport.hpp>

#include <array>

namespace entangle::connection {

/// The least that a send may use, however bad the link: headers, and some progress.
inline constexpr std::size_t min_budget = 128;

/// Decides how fast to send. A queue on the path shows as delay before it shows as loss, so delay
/// leads; loss counts only when it is too heavy to be a radio's ordinary noise.
class RateControl {
public:
    explicit RateControl(Duration send_interval);

    void delivered(std::size_t bytes);
    void lost();
    void measured(Duration round_trip, Time now);
    /// Notes that there was more to send than the budget allowed.
    void limited() { limited_ = true; }

    [[nodiscard]] std::size_t budget() const { return static_cast<std::size_t>(rate_ * interval_); }
    [[nodiscard]] double bytes_per_second() const { return rate_; }
    [[nodiscard]] Duration round_trip() const { return round_trip_; }
    [[nodiscard]] double loss() const { return loss_; }

private:
    static constexpr double loss_weight = 1.0 / 64;

    void end_period(Time now);
    void back_off(Duration queue, Time now);
    void speed_up();

    double interval_;
    double min_rate_;
    double rate_;
    double gain_;
    /// The delivery rate while the path was full. The next speed-up returns to near it, and sets it
    /// to 0.
    double capacity_ = 0;
    double delivery_rate_ = 0;
    double loss_ = 0;
    std::size_t delivered_in_a_row_ = 0;
    Duration round_trip_{};
    Duration last_sample_{};
    /// The mean difference between one round trip and the next.
    Duration jitter_{};
    bool started_ = false;
    bool limited_ = false;
    int congested_periods_ = 0;

    Time period_start_{};
    std::size_t period_bytes_ = 0;
    Duration period_floor_ = Duration::max();
    /// The least round trip of the present 15-second era and of the last: the path with no queue.
    std::array<Duration, 2> base_{Duration::max(), Duration::max()};
    Time era_start_{};
    Time above_minimum_{};
};

} // namespace entangle::connection
