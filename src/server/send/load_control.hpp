#pragma once

#include <entangle/time.hpp>

#include <cstddef>
#include <limits>
#include <optional>

namespace entangle::server {

/// Decides how many clients each send serves, so that sending leaves time for the ticks.
///
/// All that it can measure is the *wait*: the time from an update that sent to the next update. A
/// long wait may have nothing to do with sending, as when the game updates seldom or its systems
/// are slow. So serving fewer clients is an experiment, which is undone unless it cures the wait.
class LoadControl {
public:
    /// `catch_up` is the longest wait that loses no tick.
    LoadControl(Duration send_interval, Duration catch_up);

    void begin_update(Time now);
    /// Returns how many of the clients this update's send serves.
    std::size_t take_quota(std::size_t clients, Time now);
    /// How many sends there are, on average, from one of a client's turns to the next.
    [[nodiscard]] double sends_per_turn() const;

private:
    static constexpr double everyone = std::numeric_limits<double>::infinity();

    /// The waits since the last decision. Here and below, waits are in seconds.
    struct Spell {
        Time start{};
        int count = 0;
        int late = 0;
        double sum = 0;
    };

    /// The mean wait of a spell, and how many clients each of its sends served.
    struct Reading {
        double served = 0;
        double wait = 0;
    };

    [[nodiscard]] double goal(Time now) const;
    void decide(Time now);
    void serve_more();
    void serve_fewer(Reading reading, Time now);
    void tolerate(double wait, double unavoidable, Time now);

    /// The longest wait that misses no snapshot, and one that is well clear of losing ticks.
    double on_time_;
    double safe_;

    std::optional<Time> last_send_;
    std::size_t clients_ = 0;
    Spell spell_;
    double last_wait_ = 0;
    bool was_late_ = false;

    /// Clients for each send, and the fraction of one that the last send left over.
    double quota_ = everyone;
    double carry_ = 0;
    double growth_ = 0;
    /// The reading from which the quota was cut, to compare with once it has halved.
    std::optional<Reading> before_;

    /// A wait that serving fewer did not cure counts as on time, for `patience_` from that verdict.
    double tolerated_ = 0;
    Time verdict_time_{};
    Duration patience_{};
};

} // namespace entangle::server
