#include "plan.hpp"

#include "report.hpp"

namespace sim {
namespace {

using std::chrono::milliseconds;

/// Zero, or a little below a place where a narrower counter would wrap.
std::int64_t near_a_wrap(Dice& dice, std::int64_t within) {
    const int bits = dice.one_of({0, 0, 15, 16, 24, 31, 32, 39});
    return bits == 0 ? 0 : (std::int64_t{1} << bits) - dice.between(1, within);
}

entangle::ServerSettings random_server(const Plan& plan, Dice& dice) {
    using entangle::Axes;
    entangle::ServerSettings server;
    server.ticks_per_send = dice.one_of({1U, 1U, 1U, 2U, 3U, 4U});
    server.budget = random_budget(plan, dice);
    server.interest.hysteresis = dice.one_of({0.01F, 0.1F, 0.1F, 0.5F});
    server.interest.axes = dice.one_of({Axes::xyz, Axes::xy, Axes::xz});
    server.timeout = milliseconds{dice.between(800, 2000)};
    server.resume_grace = milliseconds{dice.one_of({300, 1500, 15'000})};
    server.start_tick = entangle::Tick{near_a_wrap(dice, 300)};
    const auto first_id = static_cast<std::uint64_t>(near_a_wrap(dice, 60)) + 1;
    server.first_id = entangle::NetId{first_id};
    server.last_id = entangle::NetId{first_id + 1'000'000};
    return server;
}

} // namespace

Plan random_plan(std::uint64_t seed) {
    Dice dice{seed};
    Plan plan{.seed = seed};
    plan.tick_rate = dice.one_of({20U, 30U, 30U, 60U});
    plan.harness.seed = dice.bits();
    plan.harness.max_datagram = dice.one_of({128U, 200U, 508U, 1200U, 1200U});
    plan.harness.server = random_server(plan, dice);
    plan.client.timeout = milliseconds{dice.between(700, 2000)};
    // Clients never give up, so that each must converge in the end.
    plan.client.connect_timeout = plan.client.reconnect_for = std::chrono::hours{1};
    plan.population = dice.one_of({4U, 12U, 25U, 25U, 60U});
    plan.most_players = dice.between<std::size_t>(2, 4);
    plan.residents = 1;
    plan.operations_per_tick = dice.one_of({0.3, 1.0, 2.0, 4.0});
    plan.variety = dice.one_of({0.4, 0.7, 1.0});
    plan.severity = dice.one_of({0.0, 0.2, 0.5, 1.0, 1.0});
    plan.fog = dice.chance(0.5);
    return plan;
}

std::size_t random_budget(const Plan& plan, Dice& dice) {
    const std::size_t least = plan.least_budget;
    return dice.one_of<std::size_t>({0, 0, least, least + dice.between<std::size_t>(1, 300),
                                     least + dice.between<std::size_t>(300, 3000)});
}

entangle::Faults random_faults(const Plan& plan, Dice& dice) {
    const auto up_to = [&](double most) {
        return dice.chance(0.7) ? dice.fraction() * most * plan.severity : 0;
    };
    const auto time_up_to = [&](double most) {
        return milliseconds{static_cast<int>(up_to(most))};
    };
    return {.delay = time_up_to(200),
            .jitter = time_up_to(60),
            .loss = up_to(0.5),
            .burst = up_to(0.05),
            .burst_length = 2 + up_to(10),
            .duplication = up_to(0.3),
            .reordering = up_to(0.3),
            .reorder_delay = time_up_to(dice.one_of({100.0, 400.0, 3000.0}))};
}

std::int64_t Plan::ticks_to_converge() const {
    // Enough for 32 KiB at the least budget, which is where congestion control may be after loss.
    constexpr std::int64_t sends = 256;
    return ticks_in(std::chrono::seconds{10}) + sends * harness.server.ticks_per_send;
}

std::string Plan::describe() const {
    const entangle::ServerSettings& server = harness.server;
    return fmt::format("{} Hz, ticks_per_send {}, budget {}, datagram {}, start tick {}, "
                       "first id {}, {} entities, {} players, severity {}",
                       tick_rate, server.ticks_per_send, server.budget, harness.max_datagram,
                       number(server.start_tick), number(server.first_id), population, most_players,
                       severity);
}

} // namespace sim
