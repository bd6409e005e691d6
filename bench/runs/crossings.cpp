// Two servers meet at x = 0. A runner goes to and fro, and shoots at three drones: one on each side
// and one that crosses too. A watcher stands on each side, and shoots at the runner.

#include "benchmarks.hpp"
#include "mesh/duel.hpp"

#include <entangle/mesh_testing.hpp>

#include <fmt/format.h>

namespace bench {

namespace {

using entangle::testing::MeshHarness;

/// One player, who notes what it sees of its targets.
class Fighter {
public:
    Fighter(MeshHarness::Player& its_player, bool is_runner, std::uint32_t seed)
        : player{&its_player}, is_runner_{is_runner}, random_{seed} {
        player->systems = duel::run;
        player->frame_length = [] { return Duration{1s} / 120; };
    }

    void play(bool may_fire) {
        entangle::Client& client = player->client;
        require_connected(client);
        for (const entangle::Event& event : client.events()) {
            disturbances += event.kind != entangle::Event::Kind::component_changed ? 1U : 0U;
        }
        const entt::entity self = client.find_own<duel::Shots>();
        const float x = player->registry.get<duel::Place>(self).value.x;
        if (is_runner_ && x * heading_ > turning_point_) {
            heading_ = -heading_;
            turning_point_ = static_cast<float>(random_.between(10, 14));
        }
        // It keeps its target from a press to the tick that takes it.
        if (client.tick() > last_press_ + 1) {
            controls_.target = client.resolve(targets[random_.below(targets.size())]);
            controls_.fire = may_fire && random_.chance(0.05);
            presses += controls_.fire ? 1 : 0;
            last_press_ = controls_.fire ? client.tick() : last_press_;
        }
        controls_.aim =
            player->registry.get<entangle::Presented<duel::Place>>(controls_.target).value.value;
        controls_.run = is_runner_ ? heading_ : 0;
        must(client.set_input(self, controls_));
        controls_.fire = false;
        watch();
    }

    MeshHarness::Player* player;
    std::vector<entangle::NetRef> targets;
    std::uint32_t presses = 0;
    /// Its events that are no change of a value, such as a spawn or a second join.
    std::uint64_t disturbances = 0;
    std::uint64_t replaced_entities = 0;
    /// The most that a target has moved in one frame.
    float longest_step = 0;

private:
    /// A local component, which would go with its entity.
    struct LastSeen {
        glm::vec2 place{};
    };

    void watch() {
        for (const entangle::NetRef ref : targets) {
            const entt::handle target{player->registry, player->client.resolve(ref)};
            const glm::vec2 place = target.get<entangle::Presented<duel::Place>>().value.value;
            replaced_entities += has_watched_ && !target.all_of<LastSeen>() ? 1U : 0U;
            const glm::vec2 before =
                std::exchange(target.get_or_emplace<LastSeen>(place).place, place);
            longest_step = std::max(longest_step, glm::distance(before, place));
        }
        has_watched_ = true;
    }

    bool is_runner_;
    Random random_;
    duel::Controls controls_;
    float heading_ = 1;
    float turning_point_ = 10;
    entangle::Tick last_press_{};
    bool has_watched_ = false;
};

class Border {
public:
    explicit Border(std::uint32_t seed) : harness_{duel::make_schema(), seed + 1} {
        MeshHarness::Node& west = add_server("west", 0);
        MeshHarness::Node& east = add_server("east", 1);
        east.clock_error = 2ms;
        play_for(2s);
        for (const float x : {-15.0F, 0.0F, 15.0F}) {
            drones_.push_back(must(west.server.spawn(duel::Kind::drone, duel::Orbit{{x, 12}})));
        }
        add_fighter(west, -10, seed);
        add_fighter(west, -15, seed);
        add_fighter(east, 15, seed);
        play_for(5s);
        for (Fighter& fighter : fighters_) {
            fighter.targets =
                &fighter == &fighters_.front() ? drones_ : std::vector{bodies_.front()};
            fighter.player->after_update = [this, &fighter] { fighter.play(may_fire_); };
        }
    }

    Report run(std::size_t crossings) {
        play_for(1s);
        const entangle::PredictionStatistics before = predictions();
        may_fire_ = true;
        for (const Time deadline = harness_.now() + 10s * crossings; crossings_ < crossings;) {
            if (harness_.now() > deadline) {
                throw std::runtime_error{"the runner is no longer handed off"};
            }
            play_for(100ms);
        }
        may_fire_ = false;
        play_for(2s);
        return report(before);
    }

private:
    MeshHarness::Node& add_server(const std::string& name, std::uint32_t cell) {
        MeshHarness::Node& node = harness_.add_server(
            {.name = name,
             .grid = {.origin = {-100, -50}, .columns = 2, .rows = 1},
             .ghost_distance = 70,
             .cells = {entangle::CellId{cell}},
             .balances = false,
             .catch_up = [this](entangle::Step& step) { duel::play(step, verdicts_); }});
        node.coordinator.delay = 1ms;
        node.peers.faults() = entangle::LinkFaults::symmetric(1ms);
        node.systems = [this](entangle::Step& step) {
            for (const entangle::Event& event : step.server()->events()) {
                crossings_ += event.kind == entangle::Event::Kind::arrived ? 1U : 0U;
                verdicts_.hits_delivered += event.kind == entangle::Event::Kind::message ? 1U : 0U;
            }
            duel::play(step, verdicts_);
        };
        return node;
    }

    void add_fighter(MeshHarness::Node& at, float x, std::uint32_t seed) {
        MeshHarness::Player& player =
            harness_.add_player(at, entangle::LinkFaults::symmetric(100ms));
        fighters_.emplace_back(player, fighters_.empty(),
                               seed * 3 + static_cast<std::uint32_t>(fighters_.size()));
        play_for(1s);
        const entangle::ClientId id = player.client.id();
        bodies_.push_back(must(at.server.spawn(duel::Kind::fighter, duel::Place{{x, 0}},
                                               entangle::Owner{id}, entangle::Viewpoint{id, 60})));
    }

    void play_for(Duration span) {
        for (const Time end = harness_.now() + span; harness_.now() < end;) {
            harness_.advance(Duration{1s} / 480 + Duration{1});
        }
    }

    [[nodiscard]] entangle::PredictionStatistics predictions() const {
        entangle::PredictionStatistics sum;
        for (const Fighter& fighter : fighters_) {
            const entangle::PredictionStatistics each =
                fighter.player->client.statistics().prediction;
            sum.rollbacks += each.rollbacks + each.resynchronisations;
            sum.frames += each.frames;
            sum.starved_frames += each.starved_frames;
        }
        return sum;
    }

    Report report(const entangle::PredictionStatistics& before) {
        Report report;
        const auto add_fault = [&](const std::string& name, std::uint64_t count) {
            report.add(name, count);
            if (count > 0) {
                report.failures.push_back(fmt::format("{} is {}", name, count));
            }
        };
        const auto sum = [&](auto count) {
            return std::transform_reduce(fighters_.begin(), fighters_.end(), std::uint64_t{0},
                                         std::plus{}, std::mem_fn(count));
        };
        const auto gap = [](std::uint64_t one, std::uint64_t other) {
            return std::max(one, other) - std::min(one, other);
        };
        const entangle::PredictionStatistics after = predictions();
        report.add("crossings", crossings_);
        add_fault("rollbacks", after.rollbacks - before.rollbacks);
        report.add("presses", sum(&Fighter::presses));
        add_fault("lost_presses", gap(sum(&Fighter::presses), verdicts_.shots));
        report.add("frames", after.frames - before.frames);
        add_fault("starved_frames", after.starved_frames - before.starved_frames);
        add_fault("replaced_entities", sum(&Fighter::replaced_entities));
        add_fault("client_events", sum(&Fighter::disturbances));
        add_fault("misses", verdicts_.shots - verdicts_.hits);
        add_fault("lost_hits", gap(verdicts_.hits, verdicts_.hits_delivered));
        report.add("shots_across", verdicts_.across);
        report.add("hit_ratio_across", ratio(verdicts_.hits_across, verdicts_.across));
        report.add("hit_ratio_across_without_rewind",
                   ratio(verdicts_.hits_across_without_rewind, verdicts_.across));
        report.add("worst_aim_error_m", double{verdicts_.worst_error});
        report.add("runner_longest_step_m",
                   double{std::max(fighters_[1].longest_step, fighters_[2].longest_step)});
        report.add("drone_longest_step_m", double{fighters_[0].longest_step});
        return report;
    }

    duel::Verdicts verdicts_;
    MeshHarness harness_;
    /// The runner is the first.
    std::deque<Fighter> fighters_;
    std::vector<entangle::NetRef> bodies_;
    std::vector<entangle::NetRef> drones_;
    std::uint64_t crossings_ = 0;
    bool may_fire_ = false;
};

} // namespace

Report run_crossings(std::size_t crossings, std::uint32_t seed) {
    return Border{seed}.run(crossings);
}

} // namespace bench
