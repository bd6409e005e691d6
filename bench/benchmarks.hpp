#pragma once

#include "report.hpp"

namespace bench {

// Each `run_NAME` is defined in runs/NAME.cpp.

struct Scene;

struct SceneOptions {
    std::size_t ticks = 300;
    std::size_t threads = 1;
    std::uint32_t seed = 0;
};
Report run_scene(Scene scene, const SceneOptions& options);
Report run_present(const SceneOptions& options);
Report run_inspected(const Scene& scene, std::size_t ticks);

struct AsteroidsOptions {
    std::size_t ticks = 3600;
    int round_trip_ms = 0;
    std::uint32_t seed = 0;
};
Report run_asteroids(const AsteroidsOptions& options);

struct TraceOptions {
    std::string file;
    int ack_lag = 3;
    bool udp = false;
    /// Stops early; 0 plays the whole file.
    std::size_t ticks = 0;
};
Report run_trace(const TraceOptions& options);

struct RealTimeOptions {
    std::size_t clients = 0;
    int seconds = 0;
    /// For `sockets`: clients that join afterwards to overload the server, and then leave.
    std::size_t extra_clients = 0;
    /// For `sockets`: the transport's threads, and whether each client drives a player.
    std::size_t threads = 0;
    bool input = false;
    /// For `sockets`: with threads, the game's thread still encodes.
    bool no_overlap = false;
    /// For `sockets`: see `ClientSettings::ticks_per_send`.
    std::uint32_t client_ticks_per_send = 1;
};
Report run_swarm(const RealTimeOptions& options);
Report run_sockets(const RealTimeOptions& options);

struct PredictOptions {
    /// A recorded link; empty for the default one.
    std::string link;
    std::size_t ticks = 36'000;
};
Report run_predict(const PredictOptions& options);

struct FootballOptions {
    std::size_t ticks = 10'800;
    std::uint32_t seed = 0;
    bool match_only = false;
};
Report run_football(const FootballOptions& options);

struct GrowthOptions {
    std::string folder = ".";
    std::size_t ticks = 100;
};
Report run_growth(const GrowthOptions& options);

struct MeshOptions {
    /// The larger mesh has this many servers on a side, and the smaller three.
    std::uint32_t side = 8;
    std::size_t ticks = 300;
};
Report run_mesh(const MeshOptions& options);
Report run_checkpoints();
Report run_crossings(std::size_t crossings, std::uint32_t seed);

/// Runs only the case of that name, unless it is empty.
Report run_cliffs(const std::string& only);
inline const std::vector<std::string> premium_cases{"edits",     "resting",   "intervals",
                                                    "predicate", "viewpoint", "gathering"};
Report run_premiums(const std::string& only);
Report run_survival(std::size_t ticks);
/// Of a world of so many entities, and of one ten times as large.
Report run_saves(std::size_t entities);
Report run_patches(std::size_t ticks);
Report run_rollback();
Report run_decode(std::size_t ticks);
Report run_congestion();
Report run_resume();

} // namespace bench
