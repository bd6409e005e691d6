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
    if (plan.tick_rate > 200) {
        server.ticks_per_send = random.one_of({1U, 4U, 16U});
    } else if (plan.tick_rate == 10 && random.chance(0.15)) {
        // Sends are then further apart than either timeout.
        server.ticks_per_send = 25;
    }
    server.budget = random_budget(plan, random);
    server.interest.hysteresis = random.one_of({0.01F, 0.1F, 0.1F, 0.5F});
    server.interest.axes = random.one_of({Axes::xyz, Axes::xy, Axes::xz});
    server.timeout = milliseconds{random.between(800, 2000)} + plan.longest_path;
    server.resume_grace = milliseconds{random.one_of({300, 1500, 15'000})} + plan.longest_path;
    server.max_rewind = milliseconds{random.one_of({400, 400, 1000})};
    server.limits.max_messages_per_second = random.one_of({60U, 2000U});
    server.start_tick = entangle::Tick{near_a_wrap(random, 300)};
    const auto first_id = static_cast<std::uint64_t>(near_a_wrap(random, 60)) + 1;
    server.first_id = entangle::NetId{first_id};
    server.last_id = entangle::NetId{first_id + 1'000'000};
    server.overlap_sends = plan.seed % 5 == 0;
    return server;
}

/// A crowd's first state takes several datagrams, and its changes may too.
void add_crowd(Plan& plan, Random& random) {
    const auto datagram = static_cast<std::int64_t>(plan.harness.max_datagram);
    plan.crowd = random.between<std::size_t>(datagram / 6, datagram / 3);
    plan.crowd_is_owned = random.chance(0.4);
    plan.tick_rate = std::min(plan.tick_rate, 30U);
    plan.max_entities = 4;
    plan.most_players = 1;
    plan.highest_frame_rate = 30;
    plan.cruises = true;
}

} // namespace

Plan random_plan(std::uint64_t seed, bool plain) {
    Random random{seed};
    Plan plan{.seed = seed};
    // Settings that cost much to play are rare, and seldom meet.
    plan.tick_rate = random.chance(0.04)
                         ? random.one_of({250U, 1000U})
                         : random.one_of({10U, 20U, 20U, 30U, 30U, 30U, 60U, 60U, 128U});
    plan.longest_path = milliseconds{random.chance(0.08) ? random.one_of({600, 1000, 2000})
                                                         : random.one_of({0, 40, 100, 100, 250})};
    plan.harness.seed = random.bits();
    plan.harness.max_datagram = random.one_of({128U, 200U, 508U, 1200U, 1200U});
    plan.harness.server = random_server(plan, random);
    plan.client.timeout = milliseconds{random.between(700, 2000)} + plan.longest_path;
    // Clients never give up, so that each must converge in the end.
    plan.client.connect_timeout = plan.client.reconnect_for = std::chrono::hours{1};
    plan.max_entities = random.one_of({4U, 12U, 25U, 25U, 60U});
    plan.most_players = random.between<std::size_t>(2, 4);
    plan.residents = 1;
    plan.operations_per_tick = random.one_of({0.3, 1.0, 2.0, 4.0});
    plan.variety = random.one_of({0.4, 0.7, 1.0});
    plan.severity = random.one_of({0.0, 0.2, 0.5, 1.0, 1.0});
    plan.fog = random.chance(0.5);
    plan.cruises = random.chance(0.5);
    if (plan.tick_rate > 60 || plan.longest_path > milliseconds{500}) {
        plan.max_entities = std::min<std::size_t>(plan.max_entities, plan.tick_rate > 200 ? 6 : 12);
        plan.most_players = 2;
        plan.operations_per_tick *= std::min(60.0 / plan.tick_rate, 1.0);
    } else if (random.chance(0.07)) {
        add_crowd(plan, random);
    } else if (random.chance(0.1)) {
        plan.hidden_seed = 1;
    }
    plan.prediction = random.chance(0.3) ? Prediction::finer : Prediction::as_sent;
    plan.harness.server.interest.ask_about_ended = random.chance(0.7);
    plan.meddling = seed % 7 == 5 ? random.one_of({0.02, 0.1, 0.4}) : 0;
    plan.client.signal_updates = plan.meddling > 0;
    plan.is_rich = !plain && random.chance(0.5);
    if (plan.is_rich) {
        entangle::InterestSettings& interest = plan.harness.server.interest;
        plan.intervals =
            plan.span_of(plan.ticks_per_send()) <= milliseconds{100} && random.chance(0.6)
                ? Intervals::on
                : Intervals::off;
        interest.remember_answers = random.chance(0.5);
        interest.max_entries =
            random.one_of<std::size_t>({1, 4, interest.max_entries, interest.max_entries});
    }
    plan.client.ticks_per_send = !plain && seed % 11 == 3 ? random.one_of({2U, 3U, 100U}) : 1;
    plan.is_patched = !plain && seed % 4 == 1;
    if (plan.is_patched) {
        plan.harness.server.allows_schema = [](std::uint64_t /*hash*/) { return true; };
    }
    return plan;
}

std::size_t random_budget(const Plan& plan, Random& random) {
    const std::size_t least = plan.least_budget;
    return random.one_of<std::size_t>({0, 0, least, least + random.between<std::size_t>(1, 300),
                                       least + random.between<std::size_t>(300, 3000)});
}

std::int64_t Plan::ticks_under_faults() const {
    const std::int64_t least = crowd > 0 ? 100 : 250;
    return std::max(least, ticks_in(std::chrono::seconds{2} + 4 * longest_path));
}

std::string Plan::describe() const {
    const entangle::ServerSettings& server = harness.server;
    return fmt::format(
        "{} Hz, ticks_per_send {}, budget {}, datagram {}, trip {} ms, start tick {}, "
        "first id {}, {} entities, {} crowd of {}, {} players, severity {}{}{}{}{}{}{}{}",
        tick_rate, server.ticks_per_send, server.budget, harness.max_datagram,
        longest_path / milliseconds{1}, number(server.start_tick), number(server.first_id),
        max_entities, crowd_is_owned ? "an owned" : "a", crowd, most_players, severity,
        prediction == Prediction::finer ? ", finer prediction" : "",
        meddling > 0 ? ", with listeners" : "",
        is_rich ? fmt::format(", rich, max_entries {}", server.interest.max_entries) : "",
        intervals == Intervals::on ? ", with intervals" : "", is_patched ? ", patched" : "",
        server.overlap_sends ? ", overlapping" : "",
        client.ticks_per_send > 1
            ? fmt::format(", clients' ticks_per_send {}", client.ticks_per_send)
            : "");
}

} // namespace sim
