#include "plan.hpp"

#include "report.hpp"

namespace sim {
namespace {

using std::chrono::milliseconds;

/// Zero, or a little below a place where a narrower counter would wrap.
std::int64_t near_a_wrap(Random& random, std::int64_t within) {
    const int bits = random.one_of({0, 0, 15, 16, 24, 31, 32, 39});
    return bits == 0 ? 0 : (std::int64_t{1} << bits) - random.between(1, within);
}

entangle::ServerSettings random_server(const Plan& plan, Random& random) {
    using entangle::Axes;
    entangle::ServerSettings server;
    server.ticks_per_send = random.one_of({1U, 1U, 1U, 2U, 3U, 4U});
    server.budget = random_budget(plan, random);
    server.interest.hysteresis = random.one_of({0.01F, 0.1F, 0.1F, 0.5F});
    server.interest.axes = random.one_of({Axes::xyz, Axes::xy, Axes::xz});
    server.timeout = milliseconds{random.between(800, 2000)};
    server.resume_grace = milliseconds{random.one_of({300, 1500, 15'000})};
    server.start_tick = entangle::Tick{near_a_wrap(random, 300)};
    const auto first_id = static_cast<std::uint64_t>(near_a_wrap(random, 60)) + 1;
    server.first_id = entangle::NetId{first_id};
    server.last_id = entangle::NetId{first_id + 1'000'000};
    return server;
}

} // namespace

Plan random_plan(std::uint64_t seed) {
    Random random{seed};
    Plan plan{.seed = seed};
    plan.tick_rate = random.one_of({20U, 30U, 30U, 60U});
    plan.harness.seed = random.bits();
    plan.harness.max_datagram = random.one_of({128U, 200U, 508U, 1200U, 1200U});
    plan.harness.server = random_server(plan, random);
    plan.client.timeout = milliseconds{random.between(700, 2000)};
    // Clients never give up, so that each must converge in the end.
    plan.client.connect_timeout = plan.client.reconnect_for = std::chrono::hours{1};
    plan.max_entities = random.one_of({4U, 12U, 25U, 25U, 60U});
    plan.most_players = random.between<std::size_t>(2, 4);
    plan.residents = 1;
    plan.operations_per_tick = random.one_of({0.3, 1.0, 2.0, 4.0});
    plan.variety = random.one_of({0.4, 0.7, 1.0});
    plan.severity = random.one_of({0.0, 0.2, 0.5, 1.0, 1.0});
    plan.fog = random.chance(0.5);
    return plan;
}

std::size_t random_budget(const Plan& plan, Random& random) {
    const std::size_t least = plan.least_budget;
    return random.one_of<std::size_t>({0, 0, least, least + random.between<std::size_t>(1, 300),
                                       least + random.between<std::size_t>(300, 3000)});
}

entangle::Faults random_faults(const Plan& plan, Random& random) {
    const auto up_to = [&](double most) {
        return random.chance(0.7) ? random.fraction() * most * plan.severity : 0;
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
            .reorder_delay = time_up_to(random.one_of({100.0, 400.0, 3000.0}))};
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
                       number(server.start_tick), number(server.first_id), max_entities,
                       most_players, severity);
}

} // namespace sim
