#include "benchmarks.hpp"
#include "scene/scene.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace bench {

namespace {

/// The command line: its options, and the benchmark that it chose.
class Commands {
public:
    explicit Commands(CLI::App& app) : app_{app} {
        app.require_subcommand(0, 1);
        add_json(app);
        add_trace();
        add_scenes();
        add_real_time("swarm", "Real clients over UDP on a bad link, checked at the end", run_swarm,
                      swarm_, 256);
        add_real_time("sockets", "crowd over DTLS, with its clients in a second process",
                      run_sockets, sockets_, crowd_scene.movers)
            .add_option("--extra-clients", sockets_.extra_clients,
                        "Then overload the server with this many more, which leave again")
            ->check(CLI::Range(std::size_t{0}, crowd_scene.movers));
        add_studies();
        add_real_games();
    }

    /// Returns the program's exit status.
    int execute() {
        if (!chosen_) {
            fmt::print(stderr, "{}", app_.help());
            return 2;
        }
        const Report report = chosen_();
        report.print(json_);
        return report.failures.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
    }

private:
    CLI::App& add(std::string_view name, std::string_view summary, std::function<Report()> run) {
        CLI::App& command = *app_.add_subcommand(std::string{name}, std::string{summary});
        command.callback([this, run = std::move(run)] { chosen_ = run; });
        command.excludes(trace_file_);
        add_json(command);
        return command;
    }

    void add_json(CLI::App& command) {
        command.add_flag("--json", json_, "Print the result as one line of JSON");
    }

    static CLI::Option* add_ticks(CLI::App& command, std::size_t& ticks) {
        return command.add_option("--ticks", ticks, "Ticks to measure")
            ->check(CLI::Range(1, 100'000'000));
    }

    void add_trace() {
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

    void add_scenes() {
        for (const Scene& scene : scenes) {
            CLI::App& command = add(scene.name, scene.summary, [this, &scene] {
                return inspect_ ? run_inspected(scene, scene_.ticks) : run_scene(scene, scene_);
            });
            add_ticks(command, scene_.ticks)->capture_default_str();
            command.add_option("--threads", scene_.threads, "Threads for the server")
                ->check(CLI::Range(1, 256))
                ->capture_default_str();
            command.add_flag("--inspect", inspect_, "Compare with the inspector's page open")
                ->excludes("--threads");
        }
    }

    CLI::App& add_real_time(std::string_view name, std::string_view summary,
                            Report (*run)(const RealTimeOptions&), RealTimeOptions& options,
                            std::size_t max_clients) {
        CLI::App& command = add(name, summary, [run, &options] { return run(options); });
        command.add_option("--clients", options.clients, "Clients to connect")
            ->check(CLI::Range(std::size_t{1}, max_clients))
            ->capture_default_str();
        command.add_option("--seconds", options.seconds, "How long to play once all have joined")
            ->check(CLI::Range(1, 1'000'000))
            ->capture_default_str();
        return command;
    }

    void add_studies() {
        CLI::App& predict = add("predict", "Prediction, interpolation and lag compensation",
                                [this] { return run_predict(predict_); });
        predict.add_option("--link", predict_.link, "A CSV file of t_ms,delay_ms,lost")
            ->check(CLI::ExistingFile);
        add_ticks(predict, predict_.ticks)->capture_default_str();

        add("rollback", "The cost of a rollback among 100 and 10,000 entities", run_rollback);
        CLI::App& decode = add("decode", "A client's cost of an update, beside a plain write",
                               [this] { return run_decode(scene_.ticks); });
        add_ticks(decode, scene_.ticks)->capture_default_str();
        add("congestion", "Rate control at a bottleneck and under random loss", run_congestion);
        add("resume", "The bytes of a resume, beside those of a fresh join", run_resume);

        CLI::App& growth = add("growth", "CPU time and bytes against clients and entities",
                               [this] { return run_growth(growth_); });
        growth.add_option("--data", growth_.folder, "The folder for the data files")
            ->check(CLI::ExistingDirectory);
        add_ticks(growth, growth_.ticks)->capture_default_str();
    }

    void add_real_games() {
        CLI::App& survival = add("survival", "64 players on real links, in a world of rich data",
                                 [this] { return run_survival(survival_ticks_); });
        add_ticks(survival, survival_ticks_)->capture_default_str();
        add("cliffs", "Every cost at a usual size and at ten times that", [this] {
            return run_cliffs(only_case_);
        }).add_option("--case", only_case_, "Run only this one");
        add("premiums", "What rich data, rules and intervals cost beside plain entities",
            [this] { return run_premiums(only_case_); })
            .add_option("--case", only_case_, "Run only this one")
            ->check(CLI::IsMember(premium_cases));
    }

    CLI::App& app_;
    CLI::Option* trace_file_ = nullptr;
    std::function<Report()> chosen_;
    bool json_ = false;
    bool inspect_ = false;
    std::string only_case_;
    std::size_t survival_ticks_ = 1800;
    SceneOptions scene_;
    TraceOptions trace_;
    RealTimeOptions swarm_{.clients = 32, .seconds = 10};
    RealTimeOptions sockets_{.clients = 1000, .seconds = 60};
    PredictOptions predict_;
    GrowthOptions growth_;
};

} // namespace

} // namespace bench

int main(int argc, char** argv) {
    CLI::App app{"Entangle's benchmarks. A failed check makes the exit status non-zero.",
                 "entangle-bench"};
    bench::Commands commands{app};
    CLI11_PARSE(app, argc, argv);
    try {
        return commands.execute();
    } catch (const std::exception& error) {
        fmt::print(stderr, "entangle-bench: {}\n", error.what());
        return EXIT_FAILURE;
    }
}
