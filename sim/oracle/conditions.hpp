#pragma once

#include "findings.hpp"
#include "oracle/history.hpp"
#include "plan.hpp"

namespace sim {

/// What the script has done to one player's link and frames. The library promises more where these
/// are good.
struct Conditions {
    enum class Link : std::uint8_t {
        faulty,
        dotted, ///< It loses every so-manyth datagram, and has no other fault.
        clean,
    };

    /// The delay of each direction, without faults.
    Duration path{};
    Duration frame{};
    /// Each frame is longer or shorter by up to this share.
    double unevenness = 0;
    Duration send_interval{};
    /// See `Plan::client_hold`.
    Duration hold{};
    Link link = Link::faulty;
    /// When the last trouble ended, and the datagrams that it delayed have landed.
    Time trouble_until{};

    [[nodiscard]] Duration longest_frame() const {
        return std::chrono::round<Duration>(frame * (1 + unevenness));
    }
    /// From a send to the first that knows its outcome, at worst, on a clean link.
    [[nodiscard]] Duration round_trip() const {
        return 2 * path + longest_frame() + hold + 2 * send_interval;
    }
    /// Every datagram that the client is still to get will come, and in order.
    [[nodiscard]] bool is_settled(Time now) const {
        return link == Link::clean && now >= trouble_until + 2 * round_trip();
    }
    /// When all must be back to normal, unless the link is faulty.
    [[nodiscard]] Time recovery() const {
        return trouble_until + std::chrono::seconds{2} + 6 * round_trip();
    }
    [[nodiscard]] bool has_recovered(Time now) const {
        return link == Link::clean && now >= recovery();
    }
};

/// What the checks of one client are given.
struct ClientContext {
    const entangle::Client& client;
    const Conditions& conditions;
    const entangle::testing::Harness& harness;
    const Plan& plan;
    const History& history;
    Findings& findings;
};

} // namespace sim
