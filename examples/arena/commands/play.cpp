#include "commands/loop.hpp"
#include "commands/parts.hpp"
#include "commands/recording.hpp"
#include "commands/world_keeper.hpp"
#include "window/window.hpp"

#include <fmt/format.h>

#include <deque>

namespace arena {

using entangle::ClientState;

namespace {

void print_join_command(const ServerOptions& options, const entangle::UdpServer& socket) {
    const std::string& host = options.udp.host;
    const bool everywhere = host == "0.0.0.0" || host == "::";
    fmt::print("Listening on {}, port {}. Ctrl-C stops. To join:\n\n"
               "  {} client {} --port {} --fingerprint {}\n\n",
               host, socket.port(), options.program, everywhere ? "127.0.0.1" : host, socket.port(),
               socket.fingerprint());
    if (everywhere) {
        fmt::print("From another machine, put this one's address in place of 127.0.0.1.\n\n");
    }
    std::fflush(stdout);
}

template <typename Side>
std::optional<entangle::Inspector> open_inspector(Side& side, std::string_view whose,
                                                  InspectorPort port) {
    if (!port) {
        return std::nullopt;
    }
    entangle::Inspector inspector = require(entangle::Inspector::open(side, {.port = *port}));
    fmt::print("Inspect the {} at {}\n", whose, inspector.url());
    std::fflush(stdout);
    return inspector;
}

} // namespace

std::optional<entangle::Inspector> inspect(entangle::Server& server, InspectorPort port) {
    return open_inspector(server, "server", port);
}

std::optional<entangle::Inspector> inspect(entangle::Client& client, InspectorPort port) {
    return open_inspector(client, "client", port);
}

NetworkBot::NetworkBot(const JoinOptions& options, std::uint32_t seed)
    : socket_{require(entangle::UdpClient::create(options.udp))},
      link_{*socket_,
            entangle::LinkFaults::symmetric(std::chrono::milliseconds{options.link.round_trip_ms},
                                            options.link.loss_percent / 100.0),
            seed},
      brain_{~seed} {
    game_.set_name(options.name);
}

void NetworkBot::update(Time now) {
    if (const entt::entity self = game_.fighter(); self != entt::null) {
        game_.give(resting_ ? Orders{} : brain_.think(game_.registry(), self));
    }
    game_.update(now);
}

void LiveLine::update(entangle::Server& server, Time now) {
    if (!start_) {
        start_ = last_ = now;
    }
    const std::chrono::duration<double> span = now - last_;
    if (span < std::chrono::seconds{1}) {
        return;
    }
    const entangle::ServerStatistics totals = server.statistics();
    const auto bytes = static_cast<double>(totals.bytes_sent - bytes_);
    const auto clients = static_cast<double>(std::max<std::size_t>(totals.clients, 1));
    const Score& score = *server.singleton<Score>();
    fmt::print("{:4.0f} s  {} clients  {} entities, {:3} changing  {:4.0f} kbit/s a client  "
               "red {} : {} blue\n",
               std::chrono::duration<double>{now - *start_}.count(), totals.clients,
               totals.entities, totals.changed_entities, bytes * 8 / 1000 / span.count() / clients,
               score.red, score.blue);
    std::fflush(stdout);
    last_ = now;
    bytes_ = totals.bytes_sent;
}

void play_in_window(const JoinOptions& options) {
    const BadLink link = options.link;
    const auto socket = require(entangle::UdpClient::create(options.udp));
    Window window{*socket,
                  {.round_trip_ms = link.round_trip_ms, .loss_percent = link.loss_percent}};
    window.game().set_name(options.name);
    const auto inspector = inspect(window.game().network(), options.inspect);
    Recording recording{window.game().network(), options.record};
    repeat(max_frame_rate, options.seconds, [&](Time now) {
        recording.check();
        return window.frame(now);
    });
    if (const auto& client = window.game().network(); client.state() == ClientState::disconnected) {
        throw Disconnection{why_disconnected(client)};
    }
}

void show_failure(std::string_view message) {
    if (Display::is_available()) {
        Window::show_failure(message);
    }
}

int run_server(const ServerOptions& options) {
    const auto socket = require(entangle::UdpServer::listen(options.udp));
    WorldKeeper world{options};
    GameServer game{*socket, options.match, world.file()};
    world.begin(game.network(), game.losses());
    const auto inspector = inspect(game.network(), options.inspect);
    Recording recording{game.network(), options.record};
    print_join_command(options, *socket);
    LiveLine line;
    repeat(server_update_rate, options.seconds, [&](Time now) {
        game.update(now);
        world.update(game.network(), now);
        recording.check();
        line.update(game.network(), now);
        return true;
    });
    game.network().stop(interrupted ? "the server was stopped with Ctrl-C" : "the match is over");
    world.end(game.network());
    return 0;
}

int run_client(const JoinOptions& options) {
    play_in_window(options);
    return 0;
}

int run_bots(const JoinOptions& options) {
    std::deque<NetworkBot> bots;
    for (std::uint32_t seed = 0; seed < options.bots; ++seed) {
        bots.emplace_back(options, seed);
    }
    const auto inspector = inspect(bots.front().network(), options.inspect);
    std::vector<ClientState> states(bots.size(), ClientState::connecting);
    const auto count = [&](ClientState state) { return std::ranges::count(states, state); };
    repeat(tick_rate, options.seconds, [&](Time /*now*/) {
        for (std::size_t i = 0; i < bots.size(); ++i) {
            bots[i].update(clock_now());
            const entangle::Client& client = bots[i].network();
            if (std::exchange(states[i], client.state()) == client.state()) {
                continue;
            }
            if (client.state() == ClientState::disconnected) {
                fmt::print(stderr, "bot {}: {}\n", i + 1, why_disconnected(client));
            } else if (count(ClientState::playing) == std::ssize(bots)) {
                fmt::print("All {} bots are playing. Ctrl-C stops.\n", bots.size());
                std::fflush(stdout);
            }
        }
        return count(ClientState::disconnected) < std::ssize(bots);
    });
    return count(ClientState::disconnected) == 0 ? 0 : 1;
}

} // namespace arena
