#include "commands/commands.hpp"
#include "commands/loop.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <csignal>

namespace arena {

namespace {

void add_seconds(CLI::App& command, double& seconds) {
    command.add_option("--seconds", seconds, "Stop after this long")
        ->check(CLI::Range(0.001, 1e7).description("POSITIVE"))
        ->default_str("");
}

void add_bad_link(CLI::App& command, BadLink& link) {
    command.add_option("--delay", link.round_trip_ms, "Milliseconds to add to the round trip")
        ->check(CLI::Range(0, 1000));
    command.add_option("--loss", link.loss_percent, "Percent of datagrams to lose, each way")
        ->check(CLI::Range(0, 100));
}

void add_inspect(CLI::App& command, InspectorPort& port) {
    command.add_option("--inspect", port, "Serve the inspector on this port; 0 picks one")
        ->check(CLI::Range(0, 65535));
}

void add_overwrite(CLI::App& command, FileOptions& options) {
    command.add_flag("--overwrite", options.overwrite, "Replace the file if it exists");
}

void add_record(CLI::App& command, FileOptions& options) {
    command.add_option("--record", options.file, "Save the match in this file, for `arena play`");
    add_overwrite(command, options);
}

void add_join(CLI::App& command, JoinOptions& options) {
    command.add_option("HOST", options.udp.host, "The server's address or name")
        ->required()
        ->default_str("");
    command.add_option("--port", options.udp.port, "The server's port")
        ->check(CLI::Range(1, 65535));
    command.add_option("--fingerprint", options.udp.fingerprint,
                       "As the server printed it; needed unless HOST is loopback");
    command.add_option("--name", options.name, "The player's name")
        ->check([](const std::string& name) {
            return name.size() > Name::max_bytes ? fmt::format("at most {} bytes", Name::max_bytes)
                                                 : "";
        });
    add_inspect(command, options.inspect);
    add_bad_link(command, options.link);
    add_seconds(command, options.seconds);
}

void add_server(CLI::App& command, ServerOptions& options) {
    command.add_option("--listen", options.udp.host, "The address to listen on; :: is all");
    command.add_option("--port", options.udp.port, "The port to listen on; 0 picks one")
        ->check(CLI::Range(0, 65535));
    command.add_option("--key", options.udp.key_file,
                       "A key file, made if missing, that keeps the fingerprint the same");
    command.add_option("--bots", options.match.bots, "Fighters that the server plays itself")
        ->check(CLI::Range(0, 256));
    command.add_option("--max-clients", options.match.max_clients, "Joins beyond this are refused")
        ->check(CLI::Range(1, 1024));
    CLI::Option* world = command.add_option("--world", options.world,
                                            "Carry on from this file, and keep the world in it");
    command.add_option("--save-every", options.save_seconds, "Seconds from one save to the next")
        ->check(CLI::Range(0.01, 1e7).description("POSITIVE"))
        ->needs(world);
    add_inspect(command, options.inspect);
    add_record(command, options.record);
    add_seconds(command, options.seconds);
}

void add_demo(CLI::App& command, DemoOptions& options) {
    command.add_flag("--headless", options.headless, "Play with bots only, for 10 s unless told");
    command.add_option("--bots", options.bots, "Bots that join over the network")
        ->check(CLI::Range(1, 100));
    add_bad_link(command, options.link);
    add_seconds(command, options.seconds);
    add_record(command, options.record);
    command.add_flag("--json", options.json, "End with the result as JSON");
}

int fail(std::string_view message, int status, bool in_window) {
    fmt::print(stderr, "arena: {}\n", message);
    if (in_window) {
        show_failure(message);
    }
    return status;
}

int run(int argc, char** argv) {
    ServerOptions hosting{.program = argv[0]};
    JoinOptions joining;
    DemoOptions demo;
    FileOptions saved;
    double seconds = 0;
    std::optional<double> behind;
    bool json = false;
    int status = 0;

    CLI::App app{"A small multiplayer physics game, built on Entangle.", "arena"};
    app.require_subcommand(0, 1)->option_defaults()->always_capture_default();
    const auto command = [&](const char* name, const char* purpose, auto action) -> CLI::App& {
        return *app.add_subcommand(name, purpose)->callback([&status, action] {
            status = action();
        });
    };
    add_demo(command("demo", "Run a server, bots and a window", [&] { return run_demo(demo); }),
             demo);
    add_server(command("server", "Host a match", [&] { return run_server(hosting); }), hosting);
    auto& client =
        command("client", "Join a match in a window", [&] { return run_client(joining); });
    add_join(client, joining);
    add_record(client, joining.record);
    auto& bots = command("bots", "Join a match with N bots", [&] { return run_bots(joining); });
    bots.add_option("N", joining.bots, "How many")
        ->required()
        ->check(CLI::Range(1, 1024))
        ->default_str("");
    add_join(bots, joining);
    auto& play = command("play", "Watch a recording in a window",
                         [&] { return run_playback(saved.file, seconds, behind); });
    play.add_option("FILE", saved.file, "As made by --record")->required();
    play.add_option("--behind", behind, "Follow a running match, this many seconds behind")
        ->check(CLI::Range(0, 1'000'000));
    add_seconds(play, seconds);
    auto& schema = command("schema", "Save the schema, for `entangle schema diff`",
                           [&] { return run_schema(saved); });
    schema.add_option("FILE", saved.file, "The file to write")->required();
    add_overwrite(schema, saved);
    command("pile", "Measure the traffic of 900 crates", [&] {
        return run_pile(json);
    }).add_flag("--json", json, "End with the result as JSON");

    try {
        app.parse(argc, argv);
        return app.get_subcommands().empty() ? app.exit(CLI::CallForHelp{}) : status;
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        return fail(fmt::format("{} (see --help)", error.what()), 2, client.parsed());
    } catch (const Disconnection& end) {
        return fail(end.what(), 1, false);
    } catch (const Failure& failure) {
        return fail(failure.what(), 1, client.parsed());
    }
}

} // namespace

} // namespace arena

int main(int argc, char** argv) {
    for (const int number : {SIGINT, SIGTERM}) {
        std::signal(number, [](int /*number*/) { arena::interrupted = true; });
    }
    return arena::run(argc, argv);
}
