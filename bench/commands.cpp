#include "commands.hpp"

#include "scene/scene.hpp"

#include <fmt/format.h>

namespace bench {

namespace {

void add_seed(CLI::App& command, std::uint32_t& seed) {
    command.add_option("--seed", seed, "Varies the world and the links")->capture_default_str();
}

} // namespace

Commands::Commands() {
    app_.require_subcommand(0, 1);
    add_json(app_);
    add_trace();
    add_scenes();
}

int Commands::execute(int argc, char** argv) {
    CLI11_PARSE(app_, argc, argv);
    if (!chosen_) {
        fmt::print(stderr, "{}", app_.help());
        return 2;
    }
    try {
        const Report report = instead_ ? instead_(scene_) : chosen_();
        report.print(json_);
        return report.failures.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
    } catch (const std::exception& error) {
        fmt::print(stderr, "entangle-bench: {}\n", error.what());
        return EXIT_FAILURE;
    }
}

CLI::App& Commands::add(std::string_view name, std::string_view summary,
                        std::function<Report()> run) {
    CLI::App& command = *app_.add_subcommand(std::string{name}, std::string{summary});
    command.callback([this, run = std::move(run)] { chosen_ = run; });
    command.excludes(trace_file_);
    add_json(command);
    return command;
}

void Commands::add_json(CLI::App& command) {
    command.add_flag("--json", json_, "Print the result as one line of JSON");
}

CLI::Option* Commands::add_ticks(CLI::App& command, std::size_t& ticks) {
    return command.add_option("--ticks", ticks, "Ticks to measure")
        ->check(CLI::Range(1, 100'000'000));
}

void Commands::add_trace() {
    trace_file_ = app_.add_option("--trace", trace_.file,
                                  "Play a CSV file of tick,id,x,y,z,yaw to one client");
    trace_file_->check(CLI::ExistingFile)->each([this](const std::string&) {
        chosen_ = [this] { return run_trace(trace_); };
    });
    app_.add_option("--ack-lag", trace_.ack_lag, "Ticks until the server has an ack")
        ->check(CLI::Range(1, 60))
        ->capture_default_str()
        ->needs(trace_file_);
    app_.add_flag("--udp", trace_.udp, "Use DTLS over loopback")->needs(trace_file_);
    add_ticks(app_, trace_.ticks)->needs(trace_file_);
}

void Commands::add_scenes() {
    for (const Scene& scene : scenes) {
        CLI::App& command =
            add(scene.name, scene.summary, [this, &scene] { return run_scene(scene, scene_); });
        add_ticks(command, scene_.ticks)->capture_default_str();
        add_seed(command, scene_.seed);
        command.add_option("--threads", scene_.threads, "Threads for the server")
            ->check(CLI::Range(1, 256))
            ->capture_default_str();
    }

    CLI::App& asteroids = add("asteroids", "One client sees 250 bodies that spin and bounce",
                              [this] { return run_asteroids(asteroids_); });
    add_ticks(asteroids, asteroids_.ticks)->capture_default_str();
    add_seed(asteroids, asteroids_.seed);
    asteroids.add_option("--round-trip", asteroids_.round_trip_ms, "In milliseconds")
        ->check(CLI::Range(0, 1000))
        ->capture_default_str();

    CLI::App& present = add("present", "A client's cost of decoding and presenting 1,000 movers",
                            [this] { return run_present(scene_); });
    add_ticks(present, scene_.ticks)->capture_default_str();
    add_seed(present, scene_.seed);
}

} // namespace bench
