#pragma once

#include <cstdint>

namespace sim {

struct SeedOptions {
    std::uint64_t first = 1;
    std::uint64_t last = 1;
    bool plain = false;
    bool json = false;
    bool trace = false;
};

struct SoakOptions {
    int hours = 24;
    std::uint64_t seed = 1;
    bool json = false;
    bool trace = false;
};

/// Each command prints its findings, and returns whether the run passed.
[[nodiscard]] bool run_seeds(const SeedOptions& options);
[[nodiscard]] bool run_mesh_seeds(const SeedOptions& options);
[[nodiscard]] bool run_soak(const SoakOptions& options);

} // namespace sim
