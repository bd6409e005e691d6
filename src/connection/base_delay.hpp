#pragma once

#include <entangle/transport.hpp>

#include <array>
#include <optional>

namespace entangle::connection {

/// The round trip of the path with no queue of ours. It is the least seen lately, or a longer one
/// that has proved not to depend on our rate. Rates are in bytes a second.
class BaseDelay {
public:
    /// What rate control saw in one of its periods.
    struct Period {
        Time start{};
        Time end{};
        Duration least_trip{};
        Duration mean_trip{};
        std::size_t bytes_delivered = 0;
        double allowed_rate = 0;
        double delivery_rate = 0;
        bool at_min_rate = false;
    };

    /// Takes each period's least round trip.
    void observe(Duration round_trip, Time now);
    [[nodiscard]] Duration get() const;

    /// One of these follows for each period, by whether its delay looked like a queue. If the delay
    /// proves to be the path's own, they raise the base and return the delivery rate from before.
    std::optional<double> congested(const Period& period);
    std::optional<double> uncongested(Time now);

private:
    /// A run of congested periods.
    struct Spell {
        Time start{};
        double rate_before = 0;
        Duration peak{};
        /// When the round trip was last near its peak.
        Time peak_end{};
    };
    /// The latest periods of a spell, whose round trips are alike.
    struct Plateau {
        Time start{};
        Duration round_trip{};
        std::size_t bytes = 0;
        /// Since when we have sent clearly less than has been arriving.
        std::optional<Time> undercut;
    };

    [[nodiscard]] bool outlasts_lower_rate(const Period& period);
    [[nodiscard]] bool outlasts_min_rate(const Period& period);
    void tolerate(Duration round_trip, Time now);

    /// The least round trip of the present 15-second era and of the last.
    std::array<Duration, 2> least_{Duration::max(), Duration::max()};
    Time era_end_ = Time::min();

    /// The peak of a delay that comes and goes whatever we send, and when it is forgotten.
    Duration recurring_{};
    Time recurring_until_ = Time::min();
    bool has_receded_ = false;

    std::optional<Spell> spell_;
    Plateau plateau_;
    /// When the rate reached its minimum or the delay last fell there, and the round trip then.
    Time draining_since_{};
    Duration draining_from_{};

    /// The last spell, how many in a row have repeated it, and the best rate before any of them.
    Spell last_spell_;
    int repeats_ = 0;
    double rate_before_repeats_ = 0;
};

} // namespace entangle::connection
