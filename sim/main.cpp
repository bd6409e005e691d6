#include "commands.hpp"

#include <CLI/CLI.hpp>

#include <charconv>

namespace {

bool parse_seed(const std::string& text, std::uint64_t& seed) {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, seed);
    return error == std::errc{} && stop == end;
}

void parse_seeds(const std::string& text, sim::SeedOptions& options) {
    const std::size_t dots = text.find("..");
    const std::string last = dots == std::string::npos ? text : text.substr(dots + 2);
    if (!parse_seed(text.substr(0, dots), options.first) || !parse_seed(last, options.last) ||
        options.first == 0 || options.first > options.last) {
        throw CLI::ValidationError{"--seeds", "expected FIRST..LAST, with 1 <= FIRST <= LAST"};
    }
}

} // namespace

int main(int argc, char** argv) {
    CLI::App app{"Runs Entangle under seeded faults, against a record of what the server did."};
    app.require_subcommand(1);
    const std::string json_help = "End with the results as one line of JSON";
    const std::string trace_help = "Tell each step of the script on standard error";

    sim::SeedOptions seeds;
    CLI::App* simulate = app.add_subcommand("sim", "Play a short random session for each seed");
    simulate
        ->add_option_function<std::string>(
            "--seeds", [&](const std::string& text) { parse_seeds(text, seeds); },
            "The seeds to run")
        ->type_name("FIRST..LAST")
        ->required();
    simulate->add_flag("--plain", seeds.plain,
                       "Leave out collections, ranges, intervals and levels");
    auto* run_seeds = &sim::run_seeds;
#ifdef SIM_HAS_MESH
    simulate->add_flag_callback(
        "--mesh", [&] { run_seeds = &sim::run_mesh_seeds; },
        "Play several servers, with crashes, freezes and partitions");
#endif
    simulate->add_flag("--trace", seeds.trace, trace_help);
    simulate->add_flag("--json", seeds.json, json_help);

    sim::SoakOptions soak;
    CLI::App* endure = app.add_subcommand("soak", "Play one long session, and watch the heap");
    endure->add_option("--hours", soak.hours, "Virtual hours to play")
        ->check(CLI::Range(1, 10'000))
        ->capture_default_str();
    endure->add_option("--seed", soak.seed, "Picks the script and the faults")
        ->capture_default_str();
    endure->add_flag("--trace", soak.trace, trace_help);
    endure->add_flag("--json", soak.json, json_help);

    CLI11_PARSE(app, argc, argv);
    return (*simulate ? run_seeds(seeds) : sim::run_soak(soak)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
