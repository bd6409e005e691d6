#pragma once

#include "connection/base_delay.hpp"
#include "connection/loss_limit.hpp"

#include <optional>

namespace entangle::connection {

/// The least that a send may use, however bad the link: headers, and some progress.
inline constexpr std::size_t min_budget = 128;

/// Decides how fast to send. A queue on the path shows as delay before it shows as loss, so delay
/// leads; loss counts only when a lower rate lessens it, or when most packets are lost.
class RateControl {
public:
    /// `tick` is how often this end updates, at least.
    explicit RateControl(Duration send_interval, Duration tick = {});

    /// Outcomes come in the order of their packets. The packets of one send share their time.
    void delivered(std::size_t bytes, Time sent = {});
    void lost(Time sent = {});
    void heard(Time now);
    void measured(Duration round_trip, Time now);
    /// Notes that there was more to send than the budget allowed.
    void limited() { limited_ = true; }

    [[nodiscard]] std::size_t budget(double intervals = 1) const {
        return static_cast<std::size_t>(bytes_per_second() * interval_ * intervals);
    }
    [[nodiscard]] double bytes_per_second() const { return std::min(rate_, loss_limit_.limit()); }
    [[nodiscard]] Duration round_trip() const { return round_trip_; }
    [[nodiscard]] double loss() const { return loss_; }

private:
    static constexpr double loss_weight = 1.0 / 64;

    void end_period(Time now);
    [[nodiscard]] bool may_hide_queue(Duration queue) const;
    void back_off(Duration queue, Time now);
    void speed_up();

    double interval_;
    Duration tick_;
    /// How often the peer's packets come, which shows how slow its frames are.
    Duration peer_interval_;
    Time last_heard_{};
    double min_rate_;
    double rate_;
    double gain_;
    /// The rate that the path took before the present trouble. The next speed-up returns to near
    /// it, and sets it to 0.
    double capacity_ = 0;
    double delivery_rate_ = 0;
    double loss_ = 0;
    /// Like `loss_`, but with only the start of each outage.
    double steady_loss_ = 0;
    /// The present run of losses: its length, and when its first packet was sent.
    std::size_t lost_in_a_row_ = 0;
    Time losing_since_{};
    std::size_t delivered_in_a_row_ = 0;
    Duration round_trip_{};
    Duration last_sample_{};
    /// The mean difference between one round trip and the next.
    Duration jitter_{};
    bool started_ = false;
    bool was_testing_loss_ = false;
    bool limited_ = false;
    int congested_periods_ = 0;
    /// The periods since the queue last grew in which it was neither clear nor well past full.
    int held_periods_ = 0;
    /// The round trip that those periods have shown to be harmless, until the queue is next clear
    /// or grows.
    Duration harmless_{};

    Time period_start_{};
    std::size_t period_bytes_ = 0;
    Duration period_floor_ = Duration::max();
    BaseDelay base_;
    LossLimit loss_limit_;
};

} // namespace entangle::connection
