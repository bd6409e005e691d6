// Runs every target on its seeds and on its corpus, in builds without libFuzzer.

#include "target.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;

bool replay(std::string_view name, const fuzz::Target& target, const fs::path& corpus) {
    bool passed = true;
    for (int number = 1; const fuzz::Input& seed : target.seeds()) {
        if (!target.run(seed)) {
            fmt::print(stderr, "{} does not understand its own seed {}\n", name, number);
            passed = false;
        }
        ++number;
    }
    for (const fs::path& path : fs::directory_iterator{corpus}) {
        // Said first, so that a crash follows the name of its input.
        fmt::print(stderr, "{}\n", path.string());
        fuzz::Input input(static_cast<std::size_t>(fs::file_size(path)));
        std::ifstream file{path, std::ios::binary};
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.read(reinterpret_cast<char*>(input.data()), std::ssize(input));
        target.run(input);
    }
    return passed;
}

} // namespace

int main(int count, char** arguments) {
    if (count != 2) {
        fmt::print(stderr, "usage: entangle-fuzz CORPUS, a folder with a folder for each target\n");
        return 2;
    }
    bool passed = true;
    for (const auto& [name, target] : fuzz::targets()) {
        passed = replay(name, target, fs::path{arguments[1]} / name) && passed;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
