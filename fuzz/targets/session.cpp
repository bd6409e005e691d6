// A whole session of the simulator, under its oracle. The first two bytes pick the plan, and each
// further byte all that happens in one tick.

#include "ending.hpp"
#include "target.hpp"

namespace fuzz {
namespace {

constexpr std::size_t most_ticks = 200;

bool play_session(Bytes input) {
    const unsigned high = take_byte(input);
    sim::Plan plan = sim::random_plan(high << 8U | take_byte(input));
    // A small, busy world meets more cases in a second than a large one.
    plan.max_entities = std::min<std::size_t>(plan.max_entities, 8);
    plan.crowd = std::min<std::size_t>(plan.crowd, 20);
    plan.tick_rate = std::min(plan.tick_rate, 128U);
    plan.highest_frame_rate = 60;
    plan.most_players = 2;
    plan.operations_per_tick = 4;
    sim::Tally tally;
    sim::Simulation simulation{plan, tally};
    for (const std::byte choice : input.first(std::min(input.size(), most_ticks))) {
        simulation.steer(plan.seed << 8U | std::to_integer<unsigned>(choice));
    }
    sim::Ending{simulation}.converge();
    simulation.require_no_findings();
    return tally["entity states checked"] > 0;
}

std::vector<Input> session_seeds() {
    std::vector<Input> seeds;
    for (sim::Random random{1}; seeds.size() < 8;) {
        seeds.emplace_back(20 + 10 * seeds.size());
        std::ranges::generate(seeds.back(), [&] { return static_cast<std::byte>(random.bits()); });
    }
    return seeds;
}

const bool session_added = add_target("session", {play_session, session_seeds});

} // namespace
} // namespace fuzz
