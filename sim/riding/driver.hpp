#pragma once

#include "random.hpp"
#include "report.hpp"
#include "riding/game.hpp"

#include <entangle/testing.hpp>

#include <set>

namespace sim::riding {

/// One client: what it gives, and the checks of what it predicts and draws.
class Driver {
public:
    Driver(entangle::testing::Harness& harness, entangle::ClientSettings settings, Tally& tally,
           std::uint64_t seed);

    /// Once the world is at rest, the client must predict what is near, and rightly.
    void check_at_rest() const;

    entangle::testing::Harness::Player& player;
    /// The driver stops, keeps its pace and sounds no horn.
    bool is_calm = false;
    /// A rollback is a violation.
    bool must_hold = false;
    /// The aims of the frames in which the horn was pressed, and not yet seen by the server.
    std::set<std::uint32_t> horns;

private:
    entangle::ClientSettings with_hooks(entangle::ClientSettings settings);
    void step(entangle::Step& step);
    void give();
    void check_frame() const;
    void check_rider(entt::entity rider, const Seat& seat) const;

    const entangle::Server& server_;
    Tally& tally_;
    Random random_;
    std::size_t max_nearby_;
    Steering steering_{.pace = 3};
    /// State outside the registry: the last tick stepped.
    entangle::Tick last_tick_{};
    bool was_restored_ = false;
};

} // namespace sim::riding
