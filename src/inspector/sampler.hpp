#pragma once

#include "inspector/reports.hpp"

#include <entangle/server.hpp>

namespace entangle::inspector {

/// Keeps meters on a few of a server's clients while someone is looking: on those that a page has
/// chosen, and on a sample that goes round all of them.
class Sampler {
public:
    static constexpr std::size_t max_sampled = 2;
    static constexpr std::size_t max_chosen = 4;
    /// A meter is dropped once it has gone unread for this long.
    static constexpr Duration max_unread = std::chrono::seconds{5};

    explicit Sampler(Server& server) : server_{&server} {}

    /// Adds the bytes to an overview that has its time: of its chosen client if it has one, and
    /// else of the sample.
    void gather(Overview& overview);
    void drop_unwatched(Time now);

private:
    struct Watch {
        ClientId client{};
        TrafficMeter meter;
        Time started{};
        Time last_read{};
        Traffic last_reading;
    };

    void read_sampled(Time now);
    void move_on(Time now);
    void read_chosen(Overview& overview);

    Server* server_;
    std::vector<Watch> sampled_;
    std::vector<Watch> chosen_;
    std::vector<Sample> samples_;
    /// Where among the clients the next sample starts.
    std::size_t turn_ = 0;
};

} // namespace entangle::inspector
