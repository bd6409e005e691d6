#include "server.hpp"
#include "show.hpp"

#include <CLI/CLI.hpp>

int main(int argc, char** argv) try {
    CLI::App app{"Plays one world on several servers, and counts its coins at the end."};
    coins::ShowOptions show;
    app.option_defaults()->always_capture_default();
    app.add_option("--servers", show.servers, "Server processes")->check(CLI::Range(1, 16));
    app.add_option("--bots", show.bots, "Players")->check(CLI::Range(0, 1000));
    app.add_option("--seconds", show.seconds, "How long to play")->check(CLI::Range(1, 1'000'000));
    app.add_flag("--chaos", show.chaos, "Kill, freeze, drain and restart the servers and NATS");
    app.add_flag("--json", show.json, "Print the result as one line of JSON");
    app.add_flag("--inspect", show.inspects,
                 "Give each server an inspector, and print its address");

    coins::ServerOptions server;
    CLI::App* serve = app.add_subcommand("server", "Be one server; the secret is in MESH_SECRET");
    serve->add_option("--name", server.name)->required();
    serve->add_option("--nats", server.nats_url, "NATS's URL")->required();
    serve->add_option("--port", server.port, "For clients");
    serve->add_option("--key", server.key_file, "Keeps the server's fingerprint from run to run");
    serve->add_option("--inspector", server.inspector, "The inspector's port; 0 picks a free one");
    CLI11_PARSE(app, argc, argv);

    if (*serve) {
        return coins::serve(server);
    }
    return coins::run_show(show) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
    std::cerr << "entangle-mesh: " << error.what() << '\n';
    return EXIT_FAILURE;
}
