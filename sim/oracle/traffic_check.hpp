#pragma once

#include <entangle/testing.hpp>

namespace sim {

/// Counts one client's datagrams on the link, before any fault strikes them.
///
/// The network silently drops a datagram that is too large. Such a datagram shows here as counted
/// by its sender but never seen.
class TrafficCheck {
public:
    TrafficCheck(entangle::Server& server, const entangle::Client& client,
                 std::uint32_t ticks_per_send)
        : server_{server}, client_{client}, ticks_per_send_{ticks_per_send} {}

    /// Adds scripts to the faults that count each datagram here.
    void tap(entangle::LinkFaults& faults);
    /// Call after every tick. A tick is `steady` if the client was updated and stayed connected.
    void check(bool steady, std::size_t budget);

private:
    struct Counts {
        std::uint64_t down = 0;
        std::uint64_t up = 0;
        std::uint64_t bytes_down = 0;
    };

    struct Spending {
        std::size_t bytes = 0;
        std::size_t budget = 0;
    };

    void check_budget(Spending spending);
    void check_items();

    entangle::Server& server_;
    const entangle::Client& client_;
    std::uint32_t ticks_per_send_;
    /// Shared with the link, which still carries a farewell when its client is destroyed.
    std::shared_ptr<Counts> seen_ = std::make_shared<Counts>();
    /// What the two ends had sent a tick ago, if that tick was steady.
    std::optional<Counts> sent_;
    std::deque<Spending> recent_;
    std::optional<entangle::TrafficMeter> meter_;
};

} // namespace sim
