#pragma once

#include "addons/inspector/reports.hpp"

#include <entangle/server.hpp>

namespace entangle::inspector {

/// Keeps traffic meters on a few of a server's clients while a page is open: on the clients that a
/// page has chosen, and on a small sample that rotates through all clients.
class Sampler {
public:
    static constexpr std::size_t max_sampled = 2;
    static constexpr std::size_t max_chosen = 4;
    /// A meter is dropped once it has gone unread for this long.
    static constexpr Duration max_unread = std::chrono::seconds{5};

    explicit Sampler(Server& server) : server_{&server} {}

    /// Adds the traffic of the overview's chosen client or, with none chosen, of the sample.
    /// `overview.now` must be set.
    void gather(Overview& overview);
    /// Removes the meters that have gone unread for `max_unread`.
    void drop_unwatched(Time now);

private:
    struct MeteredClient {
        ClientId client{};
        TrafficMeter meter;
        Time started{};
        Time last_read{};
        Traffic last_reading;
    };

    void read_sampled(Time now);
    void rotate_sample(Time now);
    void read_chosen(Overview& overview);

    Server* server_;
    std::vector<MeteredClient> sampled_;
    std::vector<MeteredClient> chosen_;
    std::vector<Sample> samples_;
    /// Where among the clients the next sample starts.
    std::size_t turn_ = 0;
};

} // namespace entangle::inspector
