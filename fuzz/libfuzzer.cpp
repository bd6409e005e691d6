// Hands one target to libFuzzer, which leaves alone the arguments that begin with two dashes.

#include "target.hpp"

#include <CLI/CLI.hpp>

#include <csignal>
#include <ctime>
#include <fstream>

namespace {

fuzz::Target chosen;
std::clock_t cpu_seconds = 600;

void write_seeds(const std::string& folder) {
    for (int number = 0; const fuzz::Input& seed : chosen.seeds()) {
        std::ofstream file{folder + "/seed-" + std::to_string(++number), std::ios::binary};
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
    }
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    CLI::App app{"Fuzzes one target. All other arguments are libFuzzer's."};
    std::string name;
    std::string seeds;
    app.allow_extras()->set_help_flag("--help");
    app.add_option("--target", name)->required();
    app.add_option("--seeds", seeds, "A folder to write seeds to first")
        ->check(CLI::ExistingDirectory);
    app.add_option("--seconds", cpu_seconds, "Processor time to stop after")
        ->check(CLI::PositiveNumber);
    try {
        app.parse(*count, *arguments);
    } catch (const CLI::ParseError& error) {
        std::exit(app.exit(error));
    }
    chosen = fuzz::targets().at(name);
    if (!seeds.empty()) {
        write_seeds(seeds);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    chosen.run(std::as_bytes(std::span{data, size}));
    // libFuzzer's own limit is by the wall clock. This signal asks it to finish.
    if (std::clock() / CLOCKS_PER_SEC >= cpu_seconds) {
        std::raise(SIGUSR1);
    }
    return 0;
}
// NOLINTEND(readability-identifier-naming)
