#include "benchmarks.hpp"
#include "costs/rig.hpp"
#include "meter.hpp"
#include "town/town.hpp"

#include <entangle/save_file.hpp>
#include <entangle/testing.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <deque>

namespace bench {

namespace {

/// The median of one world's saves, in milliseconds.
struct SaveCost {
    double game_thread = 0;
    /// With empty caches, since they would hold much of a small world and little of a large one.
    double cold = 0;
    double in_all = 0;
    double load = 0;
};

/// A town with one client for each thousand entities.
class SavedTown {
public:
    explicit SavedTown(std::size_t entities) {
        town.fill(entities);
        const entangle::Schema schema = town::schema_of(town::Patch::current);
        for (std::size_t left = entities / 1000; left > 0; --left) {
            clients_.emplace_back(schema, *ends_.emplace_back(town.network.client()));
        }
        run(4);
        for (const entangle::ClientId client : town.server.clients()) {
            town.add_player(client);
        }
        run(60);
    }

    void run(std::size_t ticks, Meter* meter = nullptr) {
        for (Meter ignored; ticks > 0; --ticks) {
            (meter != nullptr ? *meter : ignored).measure([&] { town.tick(); });
            for (entangle::testing::LoadClient& client : clients_) {
                client.update(town.now);
            }
        }
    }

    town::Town town;

private:
    std::vector<std::unique_ptr<entangle::Transport>> ends_;
    std::deque<entangle::testing::LoadClient> clients_;
};

SaveCost measure_saves(std::size_t entities, Report& report) {
    constexpr int saves = 7;
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() / fmt::format("entangle-bench-{}.save", getpid());
    SavedTown world{entities};
    entangle::SaveFile file{path};
    Meter ticks;
    Meter first;
    Meter later;
    Meter in_all;
    for (int save = 0; save < saves; ++save) {
        world.run(15, &ticks);
        in_all.measure([&] {
            (save == 0 ? first : later).measure([&] {
                file.write(must(world.town.server.save()));
            });
            must(file.finish());
        });
    }
    std::vector<double> colds;
    for (int save = 0; save < saves; ++save) {
        world.run(2);
        colds.push_back(costs::time_of([&] { file.write(must(world.town.server.save())); }));
        must(file.finish());
    }
    const double cold = quantile(colds, 0.5);
    town::Town next;
    Meter load;
    entangle::Loaded loaded;
    load.measure([&] { loaded = must(file.load(next.server)); });
    const std::size_t differing = world.town.count_differences(next);

    const auto add = [&](std::string_view key, const Report::Value& value) {
        report.add(fmt::format("{}_{}", key, entities), value);
    };
    add("tick_ms", ticks.thread_cpu_ms());
    add("first_save_ms", first.thread_cpu_ms());
    add("save_ms", later.thread_cpu_ms());
    add("cold_save_ms", cold);
    add("first_save_in_ticks", ratio(first.thread_cpu_ms(), ticks.thread_cpu_ms()));
    add("save_in_ticks", ratio(later.thread_cpu_ms(), ticks.thread_cpu_ms()));
    add("save_on_all_threads_ms", in_all.cpu_ms());
    add("load_ms", load.cpu_ms());
    add("file_bytes", std::uint64_t{file_size(path)});
    add("differing_entities", std::uint64_t{differing});
    remove(path);
    if (differing > 0 || !loaded.losses.empty() || next.server.tick() != world.town.server.tick() ||
        loaded.entities.size() != world.town.server.statistics().entities) {
        report.failures.emplace_back("the loaded world differs from the saved one");
    }
    if (std::max(later.thread_cpu_ms(), cold) > 2 * ticks.thread_cpu_ms()) {
        report.failures.emplace_back("a save costs the game's thread more than two ticks");
    }
    return {later.thread_cpu_ms(), cold, in_all.cpu_ms(), load.cpu_ms()};
}

} // namespace

Report run_saves(std::size_t entities) {
    Report report;
    const SaveCost small = measure_saves(entities, report);
    const SaveCost large = measure_saves(10 * entities, report);
    report.add("game_thread_growth", ratio(large.game_thread, small.game_thread));
    report.add("cold_growth", ratio(large.cold, small.cold));
    report.add("all_threads_growth", ratio(large.in_all, small.in_all));
    report.add("load_growth", ratio(large.load, small.load));
    if (large.game_thread > 12 * small.game_thread || large.cold > 12 * small.cold) {
        report.failures.emplace_back("ten times the world costs more than twelve times as much");
    }
    return report;
}

} // namespace bench
