#include "benchmarks.hpp"
#include "scene/check.hpp"
#include "scene/runner.hpp"

#include <glm/geometric.hpp>

namespace bench {

namespace {

/// Each entity must be drawn on the line between its two true states around the view tick.
void check_presented(const Truth& truth, const LagCheck& past, const entangle::Client& client,
                     Tally& tally) {
    const double whole = std::floor(client.view_tick());
    const entangle::Tick tick{static_cast<std::int64_t>(whole)};
    const std::vector<State>* before = past.states_at(tick);
    const std::vector<State>* after = past.states_at(tick + 1);
    for (std::size_t index = 0; index < truth.refs.size(); ++index) {
        const auto* shown = client.registry().try_get<entangle::Presented<Position>>(
            client.resolve(truth.refs[index]));
        ++tally.values_checked;
        if (shown == nullptr || before == nullptr || after == nullptr ||
            glm::distance(shown->value.value,
                          glm::mix((*before)[index].position, (*after)[index].position,
                                   client.view_tick() - whole)) > position_step) {
            tally.fail(client, "an entity is not drawn where it was at the view tick");
        }
    }
}

} // namespace

Report run_present(const SceneOptions& options) {
    // One client for each lag. Every entity changes in every tick, and all see all.
    Scene scene = arena_scene;
    scene.clients = Exchange::max_ack_lag;
    scene.interpolated = true;
    scene.seed = options.seed;
    SceneRunner runner{scene, nullptr};
    const Truth& truth = runner.crowd().truth();
    LagCheck past;
    Meter updating;
    Meter presenting;
    const auto play_tick = [&] {
        const Time now = runner.now();
        runner.crowd().advance();
        runner.tick(nullptr, &updating);
        past.record(runner.server().tick(), truth);
        presenting.measure([&] {
            for (SceneRunner::FullClient& full : runner.full_clients()) {
                full.client.present(now);
            }
        });
    };
    for (std::size_t tick = 0; tick < warm_up_ticks; ++tick) {
        play_tick();
    }

    updating = {};
    presenting = {};
    Tally tally;
    for (std::size_t tick = 0; tick < options.ticks; ++tick) {
        play_tick();
        for (const SceneRunner::FullClient& full : runner.full_clients()) {
            check_view(truth, {}, full.client, tally);
            check_presented(truth, past, full.client, tally);
        }
    }

    Report report;
    report.add("entities", scene.entities);
    report.add("ticks", options.ticks);
    report.add("update_ms", ratio(updating.cpu_ms(), scene.clients));
    report.add("present_ms", ratio(presenting.cpu_ms(), scene.clients));
    report.add("cpu_ms_per_tick", ratio(updating.cpu_ms() + presenting.cpu_ms(), scene.clients));
    report.add("allocations", updating.allocations() + presenting.allocations());
    report.add(tally);
    return report;
}

} // namespace bench
