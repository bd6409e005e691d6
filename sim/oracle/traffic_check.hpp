#pragma once

#include <entangle/testing.hpp>

#include <utility>

namespace sim {

/// Counts one client's datagrams on the link, before any fault strikes them.
///
/// The network silently drops a datagram that is too large. Such a datagram shows here as counted
/// by its sender but never seen.
class TrafficCheck {
public:
    using Datagram = std::vector<std::byte>;

    TrafficCheck(entangle::Server& server, const entangle::Client& client)
        : server_{server}, client_{client} {}

    /// Adds to the faults' scripts, so that each datagram is counted here.
    void tap(entangle::LinkFaults& faults);
    /// The server's datagrams since the last call.
    [[nodiscard]] std::vector<Datagram> take_datagrams() {
        return std::exchange(seen_->datagrams, {});
    }
    /// Call after each tick's time, which is `steady` if the client stayed connected.
    void check(bool steady, std::size_t budget);

private:
    struct Counts {
        std::uint64_t down = 0;
        std::uint64_t up = 0;
        std::uint64_t bytes_down = 0;
    };

    struct Seen {
        Counts counts;
        std::vector<Datagram> datagrams;
    };

    void check_budget(std::size_t bytes, std::size_t budget) const;
    void check_items();

    entangle::Server& server_;
    const entangle::Client& client_;
    /// Shared with the link, which still carries a farewell when its client is destroyed.
    std::shared_ptr<Seen> seen_ = std::make_shared<Seen>();
    /// What the two ends had sent a tick ago, if that tick was steady.
    std::optional<Counts> sent_;
    std::optional<entangle::TrafficMeter> meter_;
};

} // namespace sim
