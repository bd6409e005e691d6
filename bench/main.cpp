#include "commands.hpp"
#include "scene/scene.hpp"

namespace bench {

namespace {

/// The benchmarks beyond the scenes, with their options.
class Studies {
public:
    explicit Studies(Commands& commands) : commands_{commands} {
        add_inspection();
        add_real_time("swarm", "Real clients over UDP on a bad link, checked at the end", run_swarm,
                      swarm_, 256);
        add_sockets();
        add_small_games();
        add_real_games();
        add_meshes();
    }

private:
    void add_inspection() {
        for (const Scene& scene : scenes) {
            const auto inspect = [this, &scene] {
                commands_.choose_instead([&scene](const SceneOptions& options) {
                    return run_inspected(scene, options.ticks);
                });
            };
            commands_.find(scene.name)
                .add_flag_callback("--inspect", inspect, "Compare with the inspector's page open")
                ->excludes("--threads", "--seed");
        }
    }

    CLI::App& add_real_time(std::string_view name, std::string_view summary,
                            Report (*run)(const RealTimeOptions&), RealTimeOptions& options,
                            std::size_t max_clients) {
        CLI::App& command = commands_.add(name, summary, [run, &options] { return run(options); });
        command.add_option("--clients", options.clients, "Clients to connect")
            ->check(CLI::Range(std::size_t{1}, max_clients))
            ->capture_default_str();
        command.add_option("--seconds", options.seconds, "How long to play once all have joined")
            ->check(CLI::Range(1, 1'000'000))
            ->capture_default_str();
        return command;
    }

    void add_sockets() {
        CLI::App& sockets =
            add_real_time("sockets", "crowd over DTLS, with its clients in a second process",
                          run_sockets, sockets_, crowd_scene.movers);
        sockets
            .add_option("--extra-clients", sockets_.extra_clients,
                        "Then overload the server with this many more, which leave again")
            ->check(CLI::Range(std::size_t{0}, crowd_scene.movers));
        sockets.add_option("--threads", sockets_.threads, "Threads for sockets and encryption")
            ->check(CLI::Range(0, 64))
            ->capture_default_str();
        sockets.add_flag("--no-overlap", sockets_.no_overlap,
                         "With threads, still encode on the game's");
        sockets.add_flag("--input", sockets_.input, "Every client also drives a player");
        sockets
            .add_option("--client-ticks-per-send", sockets_.client_ticks_per_send,
                        "Clients send only every so many ticks")
            ->check(CLI::Range(1, 3))
            ->capture_default_str();
    }

    void add_small_games() {
        CLI::App& predict =
            commands_.add("predict", "Prediction, interpolation and lag compensation",
                          [this] { return run_predict(predict_); });
        predict.add_option("--link", predict_.link, "A CSV file of t_ms,delay_ms,lost")
            ->check(CLI::ExistingFile);
        Commands::add_ticks(predict, predict_.ticks)->capture_default_str();

        commands_.add("rollback", "The cost of a rollback among 100 and 10,000 entities",
                      run_rollback);
        CLI::App& decode =
            commands_.add("decode", "A client's cost of an update, beside a plain write",
                          [this] { return run_decode(decode_ticks_); });
        Commands::add_ticks(decode, decode_ticks_)->capture_default_str();
        commands_.add("congestion", "Rate control at a bottleneck and under random loss",
                      run_congestion);
        commands_.add("resume", "The bytes of a resume, beside those of a fresh join", run_resume);

        CLI::App& growth =
            commands_.add("growth", "CPU time and bytes against clients and entities",
                          [this] { return run_growth(growth_); });
        growth.add_option("--data", growth_.folder, "The folder for the data files")
            ->check(CLI::ExistingDirectory);
        Commands::add_ticks(growth, growth_.ticks)->capture_default_str();
    }

    void add_real_games() {
        CLI::App& survival =
            commands_.add("survival", "64 players on real links, in a world of rich data",
                          [this] { return run_survival(survival_ticks_); });
        Commands::add_ticks(survival, survival_ticks_)->capture_default_str();
        commands_
            .add("cliffs", "Every cost at a usual size and at ten times that",
                 [this] { return run_cliffs(only_case_); })
            .add_option("--case", only_case_, "Run only this one");
        commands_
            .add("premiums", "What rich data, rules and intervals cost beside plain entities",
                 [this] { return run_premiums(only_case_); })
            .add_option("--case", only_case_, "Run only this one")
            ->check(CLI::IsMember(premium_cases));
        commands_
            .add("saves", "What a save costs the game's thread, at two sizes of the world",
                 [this] { return run_saves(saved_entities_); })
            .add_option("--entities", saved_entities_, "In the smaller world")
            ->check(CLI::Range(1000, 100'000))
            ->capture_default_str();
        CLI::App& patches = commands_.add("patches", "What clients of other patches cost a server",
                                          [this] { return run_patches(patch_ticks_); });
        Commands::add_ticks(patches, patch_ticks_)->capture_default_str();
        CLI::App& football = commands_.add("football", "Predicted physics: four cars and a ball",
                                           [this] { return run_football(football_); });
        Commands::add_ticks(football, football_.ticks)->capture_default_str();
        football.add_option("--seed", football_.seed, "Varies the bots and the links")
            ->capture_default_str();
        football.add_flag("--match-only", football_.match_only, "Leave out the other studies");
    }

    void add_meshes() {
        CLI::App& mesh = commands_.add("mesh", "crowd on each of 1, 9 and 64 servers",
                                       [this] { return run_mesh(mesh_); });
        Commands::add_ticks(mesh, mesh_.ticks)->capture_default_str();
        mesh.add_option("--side", mesh_.side, "Servers along a side of the larger mesh")
            ->check(CLI::Range(3, 10))
            ->capture_default_str();
        commands_.add("checkpoints", "What crowd's checkpoints cost a NATS of three nodes",
                      run_checkpoints);
        CLI::App& crossings =
            commands_.add("crossings", "A predicted player runs to and fro between two servers",
                          [this] { return run_crossings(crossings_, crossings_seed_); });
        crossings.add_option("--crossings", crossings_, "How many")
            ->check(CLI::Range(1, 1'000'000))
            ->capture_default_str();
        crossings.add_option("--seed", crossings_seed_, "Varies the player and the links")
            ->capture_default_str();
    }

    Commands& commands_;
    std::string only_case_;
    std::size_t decode_ticks_ = 300;
    std::size_t saved_entities_ = 100'000;
    std::size_t patch_ticks_ = 600;
    std::size_t survival_ticks_ = 1800;
    RealTimeOptions swarm_{.clients = 32, .seconds = 10};
    RealTimeOptions sockets_{.clients = 1000, .seconds = 60};
    PredictOptions predict_;
    GrowthOptions growth_;
    FootballOptions football_;
    MeshOptions mesh_;
    std::size_t crossings_ = 1000;
    std::uint32_t crossings_seed_ = 0;
};

} // namespace

} // namespace bench

int main(int argc, char** argv) {
    bench::Commands commands;
    bench::Studies studies{commands};
    return commands.execute(argc, argv);
}
