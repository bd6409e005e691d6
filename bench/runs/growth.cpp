#include "benchmarks.hpp"
#include "scene/scene.hpp"

#include <fmt/os.h>

#include <cmath>

namespace bench {

Report run_growth(const GrowthOptions& options) {
    Report report;
    // Writes a row of size, CPU time and bytes for each variation on the crowd scene.
    const auto series = [&](const std::string& name, const std::vector<std::size_t>& sizes,
                            const auto& resize) {
        auto file = fmt::output_file(fmt::format("{}/growth-{}.dat", options.folder, name));
        for (const std::size_t size : sizes) {
            Scene scene = crowd_scene;
            resize(scene, size);
            const Report run = run_scene(scene, {.ticks = options.ticks});
            const double cpu = run.real("cpu_ms_per_tick");
            const double bytes = run.real("bytes_per_client_tick");
            file.print("{} {} {}\n", size, cpu, bytes);
            report.add(fmt::format("{}_{}_cpu_ms", name, size), cpu);
            report.add(fmt::format("{}_{}_bytes", name, size), bytes);
            report.failures.insert(report.failures.end(), run.failures.begin(), run.failures.end());
        }
    };

    series("clients", {250, 500, 1000, 2000, 4000, 8000},
           [](Scene& scene, std::size_t clients) { scene.clients = clients; });
    // The square grows too, so that each client sees about as much.
    series("entities", {5000, 10'000, 25'000, 50'000, 100'000},
           [](Scene& scene, std::size_t entities) {
               scene.side *= std::sqrt(ratio(entities, scene.entities));
               scene.entities = scene.movers = entities;
           });
    return report;
}

} // namespace bench
