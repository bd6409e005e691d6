#pragma once

#include "transports/recorder.hpp"
#include "transports/udp/socket.hpp"

#include <gmock/gmock.h>

#include <list>

namespace entangle::test {

inline udp::Address loopback(std::uint16_t port, const std::string& host = "127.0.0.1") {
    return udp::resolve(host, port)->front();
}

inline std::string make_record(char type, char epoch, const std::string& body,
                               char version = '\xfd') {
    return std::string{type, '\xfe', version, 0, epoch, 0, 0, 0, 0, 9, 9} +
           static_cast<char>(body.size() >> 8) + static_cast<char>(body.size()) + body;
}

/// A plain socket on loopback, with which a test plays the network.
struct RawSocket {
    explicit RawSocket(const std::string& host = "127.0.0.1") {
        EXPECT_TRUE(socket.bind(loopback(0, host)));
    }

    void send(const udp::Address& to, std::string_view text) { socket.send(to, bytes_of(text)); }

    std::vector<std::string> receive() {
        std::vector<std::string> all;
        udp::DatagramBuffer buffer;
        await_loopback();
        while (const auto arrival = socket.receive(buffer)) {
            last_sender = arrival->from;
            all.emplace_back(reinterpret_cast<const char*>(buffer.data()),
                             arrival->datagram.size());
        }
        return all;
    }

    UdpStatistics statistics;
    udp::Socket socket{statistics, std::size_t{1} << 20};
    udp::Address last_sender;
};

/// Stands between a client and a server, which always sees the same address and port.
struct Relay {
    void forward(const udp::Address& server, Time now = {}) {
        for (const std::string& datagram : front.receive()) {
            upward.push_back(datagram);
            if (!loses(count++)) {
                back.send(server, datagram);
            }
        }
        for (const std::string& datagram : back.receive()) {
            downward.push_back(datagram);
            if (!loses(count++)) {
                delayed.emplace_back(now + delay, datagram);
            }
        }
        for (; !delayed.empty() && delayed.front().first <= now; delayed.pop_front()) {
            front.send(front.last_sender, delayed.front().second);
        }
    }

    RawSocket front;
    RawSocket back;
    std::vector<std::string> upward;
    std::vector<std::string> downward;
    std::function<bool(int)> loses = [](int) { return false; };
    int count = 0;
    /// Of the way down.
    Duration delay{};
    std::list<std::pair<Time, std::string>> delayed;
};

/// A server and its clients on loopback, in virtual time.
class Loopback : public ::testing::Test {
protected:
    struct Player {
        [[nodiscard]] bool is_connected() const {
            return !heard.peers.empty() && heard.gone.empty();
        }
        void send(std::string_view text) const { end->send(heard.peers.back(), bytes_of(text)); }

        std::unique_ptr<UdpClient> end;
        Recorder heard;
    };

    void listen(UdpServerSettings settings = {}) {
        server = *UdpServer::listen(std::move(settings));
        address = loopback(server->port());
    }

    Player& add(std::unique_ptr<UdpClient> end) {
        end->connect();
        return players.emplace_back(Player{std::move(end), {}});
    }

    Player& add(UdpClientSettings settings = {}) {
        settings.port = settings.port == 0 ? server->port() : settings.port;
        return add(*UdpClient::create(std::move(settings)));
    }

    Player& join(UdpClientSettings settings = {}) {
        Player& player = add(std::move(settings));
        run();
        return player;
    }

    Player& join_through_relay() { return join({.port = relay.front.socket.port()}); }

    void step() {
        now += std::chrono::milliseconds{10};
        for (Player& player : players) {
            player.end->poll(now, player.heard);
        }
        relay.forward(address, now);
        if (server) {
            server->poll(now, at_server);
        }
        relay.forward(address, now);
    }

    void run(Duration duration = std::chrono::milliseconds{100}) {
        for (const Time end = now + duration; now < end;) {
            step();
        }
    }

    std::unique_ptr<UdpServer> server;
    udp::Address address;
    Recorder at_server;
    std::list<Player> players;
    Relay relay;
    Time now{};
};

MATCHER_P2(is_error, cause, words, "") {
    *result_listener << "whose message is: " << arg.message;
    return arg.cause == cause && arg.message.find(words) != std::string::npos;
}

} // namespace entangle::test
