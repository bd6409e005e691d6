#include "benchmarks.hpp"
#include "scene/check.hpp"
#include "scene/crowd.hpp"

#include <entangle/testing.hpp>

namespace bench {

Report run_resume() {
    constexpr Scene scene{.clients = 1, .entities = 3000, .movers = 30, .side = 1000};
    // Long enough for both sides to give the connection up, and within the grace period.
    constexpr std::size_t blackout_ticks = 6 * std::size_t{scene_rate};
    const entangle::LinkFaults open = entangle::LinkFaults::symmetric(100ms);

    entangle::testing::Harness harness{scene.schema()};
    Crowd crowd{scene, harness.server};
    entangle::testing::Harness::Player& player = harness.add_player(open);
    bool resumed = false;
    player.after_update = [&] {
        for (const entangle::Event& event : player.client.events()) {
            resumed = resumed || event.kind == entangle::Event::Kind::resumed;
        }
    };

    Tally tally;
    const auto bytes_to_catch_up = [&] {
        const std::uint64_t before = harness.server.statistics().bytes_sent;
        const bool caught_up = harness.run_until([&] {
            Tally trial;
            check_view(crowd.truth(), {}, player.client, trial);
            return player.client.state() == entangle::ClientState::playing && trial.mismatches == 0;
        });
        if (!caught_up) {
            throw std::runtime_error{"the client did not catch up with the server"};
        }
        // What the server sends before it hears that all has arrived counts too.
        harness.run(scene_rate / 5);
        check_view(crowd.truth(), {}, player.client, tally);
        return harness.server.statistics().bytes_sent - before;
    };

    const std::uint64_t join_bytes = bytes_to_catch_up();
    player.link.faults() = entangle::LinkFaults::symmetric(100ms, 1);
    for (std::size_t tick = 0; tick < blackout_ticks; ++tick) {
        crowd.walk();
        harness.run();
    }
    player.link.faults() = open;
    const std::uint64_t resume_bytes = bytes_to_catch_up();

    Report report;
    report.add("entities", scene.entities);
    report.add("changed_entities", scene.movers);
    report.add("join_bytes", join_bytes);
    report.add("resume_bytes", resume_bytes);
    report.add("resume_to_join_ratio", ratio(resume_bytes, join_bytes));
    report.add(tally);
    if (!resumed) {
        report.failures.emplace_back("the client did not resume its session");
    }
    return report;
}

} // namespace bench
