// The transports of the core, and a game's own transport and executor.
#include "../support/game.hpp"

#include <entangle/executor.hpp>
#include <entangle/link.hpp>
#include <entangle/transport.hpp>

#include <utility>

namespace released {
namespace {

/// One end of a cable between a server and one client. It has only what a transport must have.
class Cable : public Transport {
public:
    void plug_into(Cable& other) {
        other_ = &other;
        other.other_ = this;
    }

    void connect() override { announce_ = other_->announce_ = true; }

    void poll(Time /*now*/, TransportListener& listener) override {
        if (std::exchange(announce_, false)) {
            open_ = true;
            listener.connected(only_peer);
        }
        for (const Buffer& datagram : std::exchange(waiting_, {})) {
            if (open_) {
                listener.received(only_peer, datagram);
            }
        }
        if (open_ && cut) {
            open_ = false;
            listener.disconnected(only_peer, *cut);
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        CHECK(peer == only_peer && datagram.size() <= max_datagram());
        other_->waiting_.emplace_back(datagram.begin(), datagram.end());
    }

    void close(PeerId /*peer*/) override { open_ = false; }
    [[nodiscard]] std::size_t max_datagram() const override { return 128; }

    /// Set this to end the connection.
    std::optional<Error> cut;

private:
    static constexpr PeerId only_peer{9};

    Cable* other_ = nullptr;
    bool announce_ = false;
    bool open_ = false;
    std::vector<Buffer> waiting_;
};

struct BatchingCable final : Cable {
    void flush() override { ++flushes; }

    int flushes = 0;
};

TEST(a_game_brings_its_own_transport) {
    BatchingCable server_end;
    Cable client_end;
    client_end.plug_into(server_end);
    const Schema schema = game_schema();
    entt::registry world;
    entt::registry view;
    Server server{world, schema, server_end};
    Client client{view, schema, client_end, {.reconnect_for = 0s}};
    const NetRef ref = server.spawn(Kind::note, Cargo{noise(1000)}).value();
    int client_steps = 0;
    Time now{};
    for (; now < Time{3s}; now += 10ms) {
        server.update(now);
        client.update(now, [&](Step& /*step*/) { ++client_steps; });
    }
    CHECK(view.get<Cargo>(client.resolve(ref)).bytes == noise(1000));
    CHECK(server_end.flushes > 0 && client_steps > 0);
    client_end.cut = Error{Cause::closed, "unplugged"};
    for (; now < Time{4s}; now += 10ms) {
        client.update(now);
    }
    CHECK(client.state() == ClientState::disconnected);
}

/// Runs the parts last to first, on the caller's thread.
struct Backwards final : Executor {
    [[nodiscard]] std::size_t concurrency() const override { return 4; }
    void run(Job& job, std::size_t parts) override {
        for (std::size_t part = parts; part-- > 0; ++parts_run) {
            job.run(part);
        }
    }

    std::size_t parts_run = 0;
};

TEST(a_game_brings_its_own_executor) {
    const auto bytes_sent = [](Executor* executor) {
        Match game{{.executor = executor}};
        for (int i = 0; i < 500; ++i) {
            game.server.spawn(Kind::pawn, at(static_cast<float>(i))).value();
        }
        for (int i = 0; i < 32; ++i) {
            game.add_player();
        }
        game.run(30);
        CHECK(game.converge());
        return game.server.statistics().bytes_sent;
    };
    Backwards executor;
    CHECK(bytes_sent(&executor) == bytes_sent(nullptr) && executor.parts_run > 0);
}

TEST(a_host_plays_beside_remote_players) {
    const Schema schema = game_schema();
    MemoryNetwork remote{600};
    ListenTransport transport{remote.server()};
    CHECK(transport.max_datagram() == 600);
    const std::unique_ptr<Transport> local = transport.local_client();
    const std::unique_ptr<Transport> distant = remote.client();
    entt::registry world;
    entt::registry host_view;
    entt::registry guest_view;
    Server server{world, schema, transport};
    Client host{host_view, schema, *local};
    Client guest{guest_view, schema, *distant};
    const NetRef ref = server.spawn(Kind::note).value();
    Time now{};
    const auto play = [&] {
        for (int frame = 0; frame < 200; ++frame, now += 10ms) {
            server.update(now);
            host.update(now);
            guest.update(now);
        }
    };
    play();
    CHECK(host.resolve(ref) != entt::null && guest.resolve(ref) != entt::null);
    CHECK(server.kick(guest.id(), "the host says so"));
    play();
    CHECK(guest.state() == ClientState::disconnected && host.state() == ClientState::playing);
}

TEST(a_memory_network_connects_carries_and_closes) {
    MemoryNetwork network;
    const std::unique_ptr<Transport> end = network.client();
    FaultyTransport client{*end};
    Inbox at_server;
    Inbox at_client;
    CHECK(try_to_connect(network.server(), at_server, client, at_client) == Cause::none);
    client.send(at_client.peers.at(0), noise(client.max_datagram()));
    client.flush();
    client.close(at_client.peers.at(0));
    network.server().poll(std::chrono::steady_clock::now(), at_server);
    CHECK(at_server.datagrams == std::vector<Buffer>{noise(end->max_datagram())});
    CHECK(at_server.ends.size() == 1);
}

struct Arrival {
    int number = 0;
    Duration delay{};
};

constexpr std::size_t probes = 200;

/// Sends numbered datagrams of 100 bytes through the faults, one each millisecond.
std::vector<Arrival> probe(const Faults& faults) {
    MemoryNetwork network;
    const std::unique_ptr<Transport> end = network.client();
    FaultyTransport link{*end, {.outgoing = faults, .incoming = {}}, 3};
    Inbox at_server;
    Inbox at_client;
    link.connect();
    std::vector<Arrival> arrivals;
    std::vector<Time> sent;
    for (Time now{}; now < Time{2s}; now += 1ms) {
        link.poll(now, at_client);
        if (!at_client.peers.empty() && sent.size() < probes) {
            link.send(at_client.peers[0], Buffer(100, static_cast<std::byte>(sent.size())));
            sent.push_back(now);
        }
        network.server().poll(now, at_server);
        for (const Buffer& datagram : std::exchange(at_server.datagrams, {})) {
            const auto number = static_cast<std::uint8_t>(datagram.at(0));
            arrivals.push_back({number, now - sent.at(number)});
        }
    }
    return arrivals;
}

/// Whether every probe arrives, each with a delay in this range.
bool all_take(const std::vector<Arrival>& arrivals, Duration least, Duration most) {
    return arrivals.size() == probes && std::ranges::all_of(arrivals, [&](const Arrival& arrival) {
               return arrival.delay >= least && arrival.delay <= most;
           });
}

bool in_order(const std::vector<Arrival>& arrivals) {
    return std::ranges::is_sorted(arrivals, {}, &Arrival::number);
}

TEST(faults_delay_and_reorder) {
    CHECK(all_take(probe({}), 0ms, 0ms));
    const std::vector<Arrival> delayed = probe({.delay = 30ms});
    CHECK(all_take(delayed, 30ms, 31ms) && in_order(delayed));
    const std::vector<Arrival> jittered = probe({.delay = 30ms, .jitter = 10ms});
    CHECK(all_take(jittered, 20ms, 41ms) && !in_order(jittered));
    const std::vector<Arrival> held = probe({.reordering = 0.5, .reorder_delay = 10ms});
    CHECK(all_take(held, 0ms, 11ms) && !in_order(held));

    const LinkFaults both = LinkFaults::symmetric(100ms, 0.25, 5ms);
    CHECK(both.outgoing.delay == 50ms && both.incoming.delay == 50ms);
    CHECK(both.outgoing.loss == 0.25 && both.incoming.jitter > 0ms);
}

TEST(faults_lose_and_repeat) {
    CHECK(probe({.loss = 1}).empty());
    CHECK(about(static_cast<double>(probe({.loss = 0.5}).size()), 100, 40));
    CHECK(probe({.burst = 0.1, .burst_length = 30}).size() <
          probe({.burst = 0.1, .burst_length = 1}).size());
    CHECK(probe({.duplication = 1}).size() == 2 * probes);

    // The bottleneck passes one probe in four.
    const std::vector<Arrival> queued = probe({.bits_per_second = 200'000, .max_queue = 2s});
    CHECK(queued.size() == probes && queued.back().delay > 400ms);
    CHECK(probe({.bits_per_second = 200'000, .max_queue = 20ms}).size() < probes / 2);
}

TEST(a_script_singles_out_a_datagram) {
    const auto keep_one = [](Time /*now*/, Bytes datagram) -> std::optional<Duration> {
        return datagram[0] == std::byte{7} ? std::optional<Duration>{15ms} : std::nullopt;
    };
    const std::vector<Arrival> arrivals = probe({.delay = 0ms,
                                                 .jitter = 0ms,
                                                 .loss = 0,
                                                 .burst = 0,
                                                 .burst_length = 4,
                                                 .duplication = 0,
                                                 .reordering = 0,
                                                 .reorder_delay = 50ms,
                                                 .bits_per_second = 0,
                                                 .max_queue = 1s,
                                                 .script = keep_one});
    CHECK(arrivals.size() == 1 && arrivals.at(0).number == 7 && arrivals.at(0).delay >= 15ms);
}

} // namespace
} // namespace released
