// What each feature of a real game costs, beside the same game without it.

#include "benchmarks.hpp"
#include "costs/cases.hpp"
#include "scene/check.hpp"
#include "scene/runner.hpp"

namespace bench {
namespace {

/// The bytes that a change adds, at 100 ms and 1% loss, over many changes.
template <typename Component>
double bytes_of_change(const Component& start, const auto& change) {
    constexpr std::size_t changes = 300;
    constexpr std::size_t ticks_each = 15;
    std::array<double, 2> bytes{};
    for (const bool changing : {false, true}) {
        costs::Rig rig;
        rig.caches = costs::Caches::warm;
        const entt::entity holder = rig.make(costs::Kind::item, start);
        const entangle::Client& client =
            rig.join_fully({}, entangle::LinkFaults::symmetric(100ms, 0.01));
        Random random{7};
        for (std::size_t count = 0; count < changes; ++count) {
            if (changing) {
                change(rig.registry.get<Component>(holder), random);
            }
            bytes[changing ? 1 : 0] += rig.run(ticks_each).bytes;
        }
        if (const auto same = entangle::testing::compare(rig.server, client); !same) {
            throw std::runtime_error{same.first_mismatch};
        }
    }
    return (bytes[1] - bytes[0]) / changes;
}

void add_edit_bytes(Report& report, Tally& /*tally*/) {
    using namespace costs;
    Random first{1};
    const Bag chest = random_bag(first, 200);
    report.add("slot_bytes", bytes_of_change(chest, [](Bag& bag, Random& random) {
                   bag.slots[random.below(200)] = random_slot(random);
               }));
    report.add("removal_and_append_bytes", bytes_of_change(chest, [](Bag& bag, Random& random) {
                   bag.slots.erase(bag.slots.begin() + 50 +
                                   static_cast<std::ptrdiff_t>(random.below(100)));
                   bag.slots.push_back(random_slot(random));
               }));
    const auto chunk = std::make_unique<Voxels>();
    fill_with_ground(*chunk, first);
    report.add("voxel_bytes", bytes_of_change(*chunk, [](Voxels& voxels, Random& random) {
                   voxels.cells[random.below(voxels.cells.size())] +=
                       static_cast<std::uint8_t>(1 + random.below(255));
               }));
    Rig rig;
    rig.join_fully({}, entangle::LinkFaults::symmetric(100ms, 0.01));
    const double idle = rig.run(30).bytes;
    rig.make(Kind::item, *chunk);
    report.add("chunk_spawn_bytes", rig.run(30).bytes - idle);
}

/// The tick of resting entities that were given more, as a multiple of that of plain ones.
double resting_ratio(std::size_t count, const auto& enrich) {
    std::array<costs::Rig, 2> rigs;
    rigs[0].caches = rigs[1].caches = costs::Caches::warm;
    costs::add_bodies(rigs[0], count);
    enrich(rigs[1], costs::add_bodies(rigs[1], count));
    std::vector<double> ratios(9);
    std::ranges::generate(ratios,
                          [&] { return ratio(rigs[1].steady().server, rigs[0].steady().server); });
    return quantile(ratios, 0.5);
}

void add_resting_ratios(Report& report, Tally& /*tally*/) {
    report.add("resting_names_ratio", resting_ratio(50'000, costs::add_names_and_links));
    const auto with = [](auto rule) {
        return [=](costs::Rig& rig, const std::vector<entt::entity>& entities) {
            for (std::uint32_t index = 0; const entt::entity entity : entities) {
                rule(entt::handle{rig.registry, entity}, index++);
            }
        };
    };
    const auto weigh = [](entt::handle entity, std::uint32_t /*index*/) {
        entity.emplace<entangle::Importance>(2.0F);
    };
    const auto house = [](entt::handle entity, std::uint32_t index) {
        entity.emplace<entangle::Rooms>(std::vector{entangle::RoomId{index % 100}});
    };
    report.add("resting_importance_ratio", resting_ratio(100'000, with(weigh)));
    report.add("resting_rooms_ratio", resting_ratio(100'000, with(house)));
    const auto add_props = [](costs::Rig& rig, const std::vector<entt::entity>& entities) {
        rig.registry.destroy(entities.begin(), entities.end());
        Random random{1};
        for (std::size_t count = entities.size(); count > 0; --count) {
            rig.make(costs::Kind::prop, costs::Pose{costs::scatter(random, 1000)});
        }
    };
    report.add("resting_predictable_ratio", resting_ratio(50'000, add_props));
}

/// A scene that is played in stretches, in turns with others.
class Contender {
public:
    explicit Contender(const Scene& scene) : runner{scene, nullptr} {
        play(warm_up_ticks, nullptr);
        runner.exchange().reset_counts();
    }

    void play(std::size_t ticks, Meter* timed) {
        for (; ticks > 0; --ticks) {
            runner.crowd().advance();
            runner.tick(timed);
            lag_.record(runner.server().tick(), runner.crowd().truth());
        }
    }

    /// Each entity must be as it was at its confirmed tick.
    void check(Tally& tally) {
        for (std::size_t index = 0; index < runner.full_clients().size(); ++index) {
            lag_.check(index, runner.crowd().truth(), runner.crowd().sight(index),
                       runner.full_clients()[index].client, tally);
        }
    }

    SceneRunner runner;

private:
    LagCheck lag_;
};

/// The median, over several turns, of the variant's time as a multiple of the plain scene's.
double time_ratio(Contender& plain, Contender& variant, Tally& tally) {
    constexpr std::size_t stretch = 20;
    std::vector<double> ratios(15);
    std::ranges::generate(ratios, [&] {
        std::array<Meter, 2> meters;
        plain.play(stretch, meters.data());
        variant.play(stretch, &meters[1]);
        variant.check(tally);
        return ratio(meters[1].mean_thread_cpu_ms(), meters[0].mean_thread_cpu_ms());
    });
    return quantile(ratios, 0.5);
}

/// The ticks in which a viewpoint of another radius comes or goes, beside those just before.
double odd_viewpoint_ratio(Contender& plain, float radius) {
    entangle::Server& server = plain.runner.server();
    entt::registry& registry = server.registry();
    std::array<Meter, 3> meters;
    for (int turn = 0; turn < 10; ++turn) {
        plain.play(2, meters.data());
        const entt::entity eye = registry.create();
        registry.emplace<Position>(eye);
        registry.emplace<entangle::Viewpoint>(eye, server.clients().back(), radius);
        plain.play(1, &meters[1]);
        plain.play(8, nullptr);
        registry.destroy(eye);
        plain.play(1, &meters[2]);
    }
    return ratio(std::max(meters[1].cpu_ms(), meters[2].cpu_ms()), meters[0].cpu_ms());
}

void add_interval_ratios(Report& report, Tally& tally) {
    Contender plain{crowd_scene};
    Contender paced{paced_scene};
    report.add("intervals_time_ratio", time_ratio(plain, paced, tally));
    report.add("intervals_bytes_ratio",
               ratio(paced.runner.exchange().bytes_sent(), plain.runner.exchange().bytes_sent()));
}

void add_predicate_ratio(Report& report, Tally& tally) {
    Scene scene = crowd_scene;
    scene.has_predicate = true;
    Contender plain{crowd_scene};
    Contender asked{scene};
    report.add("predicate_ratio", time_ratio(plain, asked, tally));
}

void add_viewpoint_ratios(Report& report, Tally& tally) {
    Contender plain{crowd_scene};
    for (const int radius : {2, 60, 1000}) {
        report.add("viewpoint_" + std::to_string(radius) + "_ratio",
                   odd_viewpoint_ratio(plain, static_cast<float>(radius)));
    }
    plain.check(tally);
}

/// 500 clients and 2,500 movers come to one spot at once.
void add_gathering(Report& report, Tally& tally) {
    Contender crowd{{"gathering", "", 500, 2500, 2500, 1000, 100}};
    crowd.runner.crowd().gather(50);
    Meter gathering;
    crowd.play(200, &gathering);
    Meter steady;
    crowd.play(60, &steady);
    for (std::size_t index = 0; index < crowd.runner.full_clients().size(); ++index) {
        check_view(crowd.runner.crowd().truth(), crowd.runner.crowd().sight(index),
                   crowd.runner.full_clients()[index].client, tally);
    }
    report.add("gathered_ms_per_tick", steady.cpu_ms());
    report.add("gathering_worst_ratio", ratio(gathering.cpu_ms(1), steady.cpu_ms()));
}

} // namespace

Report run_premiums(const std::string& only) {
    Report report;
    Tally tally;
    for (std::size_t index = 0;
         const auto add : {add_edit_bytes, add_resting_ratios, add_interval_ratios,
                           add_predicate_ratio, add_viewpoint_ratios, add_gathering}) {
        if (const std::string& name = premium_cases.at(index++); only.empty() || only == name) {
            add(report, tally);
        }
    }
    if (tally.values_checked > 0) {
        report.add(tally);
    }
    return report;
}

} // namespace bench
