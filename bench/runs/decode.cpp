#include "benchmarks.hpp"
#include "scene/check.hpp"
#include "scene/runner.hpp"

namespace bench {

namespace {

/// A registry that is written with no network in between: the least that applying an update costs.
class PlainCopy {
public:
    explicit PlainCopy(const Truth& truth) : entities_(truth.states.size()) {
        registry_.create(entities_.begin(), entities_.end());
        registry_.insert<Position>(entities_.begin(), entities_.end());
        registry_.insert<Yaw>(entities_.begin(), entities_.end());
        registry_.insert<Health>(entities_.begin(), entities_.end());
    }

    void write(const std::vector<State>& states, const std::vector<State>& previous) {
        for (std::size_t index = 0; index < states.size(); ++index) {
            const State& state = states[index];
            registry_.get<Position>(entities_[index]).value = state.position;
            registry_.get<Yaw>(entities_[index]).radians = state.yaw;
            if (state.health != previous[index].health) {
                registry_.get<Health>(entities_[index]).points = *state.health;
            }
        }
    }

private:
    entt::registry registry_;
    std::vector<entt::entity> entities_;
};

} // namespace

Report run_decode(std::size_t ticks) {
    // One client for each lag. Every entity changes in every tick, and all see all.
    Scene scene = arena_scene;
    scene.clients = Exchange::max_ack_lag;
    SceneRunner runner{scene, nullptr};
    const Truth& truth = runner.crowd().truth();
    std::deque<PlainCopy> plain_copies;
    while (plain_copies.size() < scene.clients) {
        plain_copies.emplace_back(truth);
    }
    for (std::size_t tick = 0; tick < warm_up_ticks; ++tick) {
        runner.crowd().advance();
        runner.tick();
    }

    Meter decoding;
    Meter writing;
    Tally tally;
    for (std::size_t tick = 0; tick < ticks; ++tick) {
        const std::vector<State> previous = truth.states;
        runner.crowd().advance();
        runner.tick(nullptr, &decoding);
        writing.measure([&] {
            for (PlainCopy& plain_copy : plain_copies) {
                plain_copy.write(truth.states, previous);
            }
        });
        for (const SceneRunner::FullClient& full : runner.full_clients()) {
            check_view(truth, {}, full.client, tally);
        }
    }

    const std::size_t updates = scene.clients * scene.entities;
    Report report;
    report.add("decode_ns_per_update", ratio(1e6 * decoding.wall_ms(), updates));
    report.add("direct_ns_per_update", ratio(1e6 * writing.wall_ms(), updates));
    report.add("decode_to_direct_ratio", ratio(decoding.wall_ms(), writing.wall_ms()));
    report.add("allocations", decoding.allocations());
    report.add(tally);
    return report;
}

} // namespace bench
