#pragma once

#include "benchmarks.hpp"

#include <CLI/CLI.hpp>

namespace bench {

/// The command line: its options, and the benchmark that it chose. It starts with the benchmarks
/// that use only the API of release 1.0, so that they can be timed against that.
class Commands {
public:
    Commands();

    CLI::App& add(std::string_view name, std::string_view summary, std::function<Report()> run);
    static CLI::Option* add_ticks(CLI::App& command, std::size_t& ticks);
    /// The subcommand of a scene.
    [[nodiscard]] CLI::App& find(std::string_view name) {
        return *app_.get_subcommand(std::string{name});
    }
    /// Runs this in place of the benchmark that the subcommand names.
    void choose_instead(std::function<Report(const SceneOptions&)> run) {
        instead_ = std::move(run);
    }

    /// Returns the program's exit status.
    int execute(int argc, char** argv);

private:
    void add_json(CLI::App& command);
    void add_trace();
    void add_scenes();

    CLI::App app_{"Entangle's benchmarks. A failed check makes the exit status non-zero.",
                  "entangle-bench"};
    CLI::Option* trace_file_ = nullptr;
    std::function<Report()> chosen_;
    std::function<Report(const SceneOptions&)> instead_;
    bool json_ = false;
    SceneOptions scene_;
    AsteroidsOptions asteroids_;
    TraceOptions trace_;
};

} // namespace bench
