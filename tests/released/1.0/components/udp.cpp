// entangle::udp. scripts/udp.sh makes the keys and certificates that this reads.
#include "../support/socket.hpp"

#include <entangle/ticket.hpp>
#include <entangle/udp.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

namespace released {
namespace {

/// A UDP client, with what it has heard.
struct Caller {
    explicit Caller(UdpClientSettings settings)
        : end{UdpClient::create(std::move(settings)).value()} {}

    void send(std::size_t bytes) const {
        end->send(inbox.peers.at(0), noise(bytes));
        end->flush();
    }

    std::unique_ptr<UdpClient> end;
    Inbox inbox;
};

/// A UDP server, with what it has heard.
struct Callee {
    explicit Callee(UdpServerSettings settings = {})
        : end{UdpServer::listen(std::move(settings)).value()} {}

    [[nodiscard]] std::uint16_t port() const { return end->port(); }
    [[nodiscard]] UdpStatistics totals() const { return end->statistics(); }

    Cause answer(Caller& caller) { return try_to_connect(*end, inbox, *caller.end, caller.inbox); }
    Cause answer(UdpClientSettings settings) {
        settings.port = port();
        Caller caller{std::move(settings)};
        return answer(caller);
    }

    void poll(Time now) {
        end->poll(now, inbox);
        end->flush();
    }
    bool polls_until(const std::function<bool()>& done) {
        return in_real_time([&](Time now) { return poll(now), done(); });
    }

    std::unique_ptr<UdpServer> end;
    Inbox inbox;
};

TEST(a_game_plays_over_udp_with_every_setting_named) {
    const auto server = UdpServer::listen({.host = "127.0.0.1",
                                           .port = 0,
                                           .certificate_file = {},
                                           .key_file = {},
                                           .datagram_size = 800,
                                           .socket_buffer_bytes = 1 << 18,
                                           .max_connections = 8,
                                           .max_connections_per_address = 8,
                                           .exempt_loopback = true,
                                           .max_handshakes = 4,
                                           .max_waiting = 4,
                                           .max_hellos_per_poll = 16,
                                           .max_handshakes_per_poll = 2,
                                           .handshake_timeout = 15s,
                                           .max_peer_datagrams_per_second = 5000,
                                           .max_peer_bytes_per_second = 1 << 20,
                                           .max_datagrams_per_poll = 100})
                            .value();
    const auto client = UdpClient::create({.host = "127.0.0.1",
                                           .port = server->port(),
                                           .fingerprint = server->fingerprint(),
                                           .ca_file = {},
                                           .insecure_skip_verification = false,
                                           .datagram_size = 600,
                                           .socket_buffer_bytes = 1 << 18,
                                           .connect_timeout = 15s,
                                           .max_datagrams_per_poll = 100})
                            .value();
    CHECK(server->max_datagram() > 600 && server->max_datagram() < 800);
    CHECK(client->max_datagram() < 600 && replicates_between(*server, *client));
    const UdpStatistics sent = server->statistics();
    const UdpStatistics got = client->statistics();
    CHECK(got.datagrams_received > 0 && got.datagrams_received <= sent.datagrams_sent);
    CHECK(got.bytes_received > 0 && got.bytes_received <= sent.bytes_sent);
}

TEST(udp_refuses_what_cannot_work) {
    const Callee server;
    CHECK(fails_with(UdpServer::listen({.port = server.port()}), Cause::address_in_use));
    CHECK(fails_with(UdpServer::listen({.datagram_size = 10}), Cause::invalid_argument));
    CHECK(fails_with(UdpClient::create({.port = server.port(),
                                        .fingerprint = server.end->fingerprint(),
                                        .insecure_skip_verification = true}),
                     Cause::invalid_argument));

    // The server is never polled.
    Caller caller{{.port = server.port(), .connect_timeout = 100ms}};
    caller.end->connect();
    Time now{};
    for (; caller.inbox.ends.empty() && now < Time{2s}; now += 50ms) {
        caller.end->poll(now, caller.inbox);
    }
    CHECK(caller.inbox.ends.at(0).cause == Cause::unreachable);
}

TEST(a_client_trusts_what_it_is_told_to) {
    Callee server{{.certificate_file = "server.pem", .key_file = "server.key"}};
    std::string fingerprint;
    std::ifstream{"server.fingerprint"} >> fingerprint;
    const auto small = [](char digit) { return std::tolower(digit); };
    CHECK(std::ranges::equal(server.end->fingerprint(), fingerprint, {}, small, small));
    CHECK(server.answer({.fingerprint = fingerprint}) == Cause::none);
    CHECK(server.answer({.fingerprint = std::string(64, '0')}) == Cause::bad_certificate);
    CHECK(server.answer({.ca_file = "server.pem"}) == Cause::none);
    CHECK(server.answer({.ca_file = "stranger.pem"}) == Cause::bad_certificate);
    CHECK(server.answer({.insecure_skip_verification = true}) == Cause::none);
}

TEST(a_key_file_keeps_the_fingerprint) {
    const std::string first = Callee{{.key_file = "made.key"}}.end->fingerprint();
    CHECK(Callee{{.key_file = "made.key"}}.end->fingerprint() == first);
    CHECK(Callee{}.end->fingerprint() != first);
}

TEST(udp_connections_are_bounded) {
    const auto second_gets = [](const UdpServerSettings& settings) {
        Callee server{settings};
        Caller first{{.port = server.port()}};
        CHECK(server.answer(first) == Cause::none && server.totals().connections == 1);
        const Cause cause = server.answer(UdpClientSettings{});
        CHECK((server.totals().dropped.full > 0) == (cause == Cause::server_full));
        return cause;
    };
    CHECK(second_gets({.max_connections = 1}) == Cause::server_full);
    CHECK(second_gets({.max_connections_per_address = 1}) == Cause::none);
    CHECK(second_gets({.max_connections_per_address = 1, .exempt_loopback = false}) ==
          Cause::server_full);
}

/// Connects three clients at once, and shows `watch` the server's figures after each poll.
UdpStatistics rush(const UdpServerSettings& settings,
                   const std::function<void(const UdpStatistics&)>& watch) {
    Callee server{settings};
    const UdpClientSettings address{.port = server.port(), .connect_timeout = 20s};
    std::array callers{Caller{address}, Caller{address}, Caller{address}};
    for (const Caller& caller : callers) {
        caller.end->connect();
    }
    CHECK(in_real_time([&](Time now) {
        for (Caller& caller : callers) {
            caller.end->poll(now, caller.inbox);
            caller.end->flush();
        }
        server.poll(now);
        watch(server.totals());
        return server.inbox.peers.size() == callers.size();
    }));
    return server.totals();
}

TEST(a_rush_of_clients_takes_turns) {
    rush({.max_handshakes = 1, .max_waiting = 1},
         [](const UdpStatistics& now) { CHECK(now.handshakes <= 1 && now.waiting <= 1); });
    std::size_t started = 0;
    rush({.max_handshakes_per_poll = 1}, [&](const UdpStatistics& now) {
        CHECK(now.handshakes + now.connections <= started + 1);
        started = now.handshakes + now.connections;
    });
    CHECK(rush({.max_hellos_per_poll = 1}, [](const UdpStatistics& /*now*/) {}).dropped.busy > 0);
}

TEST(an_abandoned_handshake_times_out) {
    Callee server{{.handshake_timeout = 2s}};
    Caller caller{{.port = server.port()}};
    caller.end->connect();
    CHECK(in_real_time([&](Time now) {
        caller.end->poll(now, caller.inbox);
        caller.end->flush();
        server.poll(now);
        return server.totals().handshakes == 1;
    }));
    server.poll(std::chrono::steady_clock::now() + 3s);
    CHECK(server.totals().failed_handshakes == 1 && server.totals().handshakes == 0);
}

TEST(a_peer_is_held_to_its_rate) {
    for (const UdpServerSettings& settings :
         {UdpServerSettings{.max_peer_datagrams_per_second = 2},
          UdpServerSettings{.max_peer_bytes_per_second = 1500}}) {
        Callee server{settings};
        Caller caller{{.port = server.port()}};
        CHECK(server.answer(caller) == Cause::none);
        for (int i = 0; i < 20; ++i) {
            caller.send(500);
        }
        CHECK(server.polls_until([&] { return server.totals().dropped.rate_limited > 0; }));
        CHECK(server.inbox.datagrams.size() < 20);
    }
}

TEST(one_udp_poll_reads_only_so_much) {
    Callee server{{.max_datagrams_per_poll = 2}};
    Caller caller{{.port = server.port(), .max_datagrams_per_poll = 2}};
    CHECK(server.answer(caller) == Cause::none);
    for (int i = 0; i < 10; ++i) {
        caller.send(10);
        server.end->send(server.inbox.peers.at(0), noise(10));
    }
    server.end->flush();
    std::size_t polls = 0;
    CHECK(in_real_time([&](Time now) {
        ++polls;
        server.poll(now);
        caller.end->poll(now, caller.inbox);
        CHECK(server.inbox.datagrams.size() <= 2 * polls);
        CHECK(caller.inbox.datagrams.size() <= 2 * polls);
        return server.inbox.datagrams.size() == 10 && caller.inbox.datagrams.size() == 10;
    }));
}

TEST(dropped_datagrams_are_counted_by_cause) {
    Callee server;
    // The client goes through a relay, which can repeat its last datagram.
    const LocalSocket relay{SOCK_DGRAM};
    Caller caller{{.port = relay.port()}};
    LocalSocket::Arrival last;
    const auto relays_until = [&](const std::function<bool()>& done) {
        return in_real_time([&](Time now) {
            caller.end->poll(now, caller.inbox);
            caller.end->flush();
            while (const auto arrival = relay.receive()) {
                if (arrival->from == server.port()) {
                    relay.send_to(last.from, arrival->bytes);
                } else {
                    last = *arrival;
                    relay.send_to(server.port(), last.bytes);
                }
            }
            server.poll(now);
            return done();
        });
    };
    caller.end->connect();
    CHECK(relays_until([&] { return !caller.inbox.peers.empty(); }));
    caller.send(100);
    CHECK(relays_until([&] { return !server.inbox.datagrams.empty(); }));

    const UdpStatistics::Dropped before = server.totals().dropped;
    relay.send_to(server.port(), last.bytes);
    CHECK(server.polls_until([&] { return server.totals().dropped.rejected > before.rejected; }));
    relay.send_to(server.port(), Buffer(3, std::byte{0xFF}));
    CHECK(server.polls_until([&] { return server.totals().dropped.malformed > before.malformed; }));
    server.end->send(server.inbox.peers.at(0), noise(server.end->max_datagram() + 1));
    server.end->flush();
    CHECK(server.totals().dropped.unsent > before.unsent && server.inbox.datagrams.size() == 1);

    Callee stranger;
    relay.send_to(stranger.port(), last.bytes);
    CHECK(stranger.polls_until([&] { return stranger.totals().dropped.foreign > 0; }));
}

TEST(a_ticket_admits_once_before_it_expires) {
    const TicketKey key{.secret = noise(32), .audience = "match 81"};
    const std::chrono::sys_seconds now{1000s};
    const auto issue = [&](const TicketKey& by) {
        return issue_ticket(by, noise(8), now + 30s).value();
    };
    TicketChecker made{key, TicketCheckerSettings{.max_remembered = 2}};
    TicketChecker moved{std::move(made)};
    TicketChecker checker{key};
    checker = std::move(moved);

    const Buffer ticket = issue(key);
    CHECK(checker.redeem(ticket, now).value() == noise(8));
    CHECK(fails_with(checker.redeem(ticket, now), Cause::refused));
    CHECK(fails_with(checker.redeem(issue({.secret = noise(32, 2), .audience = key.audience}), now),
                     Cause::bad_data));
    CHECK(!checker.redeem(issue({.secret = key.secret, .audience = "match 82"}), now));
    CHECK(checker.redeem(issue(key), now) && !checker.redeem(issue(key), now));
    CHECK(fails_with(TicketChecker{key}.redeem(issue(key), now + 60s), Cause::refused));
}

TEST(a_matchmaker_in_another_language_is_understood) {
    // Made from the manual's table: it expires at 2,000 s, and its payload is the byte 42.
    const std::string hex = "0100000000000007d0000102030405060708090a0b0c0d0e0f2a"
                            "8c4ea67ebe4dc0abda0603802e1b6eb8dfe6a90daf86982d795e2f84977af32d";
    Buffer ticket;
    for (std::size_t i = 0; i < hex.size(); i += 2) {
        ticket.push_back(static_cast<std::byte>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    }
    TicketChecker checker{{.secret = Buffer(32, std::byte{7}), .audience = "match 81"}};
    CHECK(checker.redeem(ticket, std::chrono::sys_seconds{1000s}).value() == Buffer{std::byte{42}});
}

} // namespace
} // namespace released
