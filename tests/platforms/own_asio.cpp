// A game that has its own Asio, of another version than Entangle was built with.

#include <entangle/udp.hpp>

#include <asio.hpp>

#include <cstdio>

namespace {

struct Connections final : entangle::TransportListener {
    void connected(entangle::PeerId /*peer*/) override { ++count; }
    void received(entangle::PeerId /*peer*/, entangle::Bytes /*datagram*/) override {}
    void disconnected(entangle::PeerId /*peer*/, const entangle::Error& /*reason*/) override {}

    int count = 0;
};

} // namespace

int main() try {
    asio::io_context context;
    asio::ip::udp::resolver resolver{context};
    const asio::ip::udp::socket own{context,
                                    resolver.resolve("127.0.0.1", "0").begin()->endpoint()};

    const auto server = entangle::UdpServer::listen({}).value();
    const auto client = entangle::UdpClient::create({.port = server->port()}).value();
    Connections connections;
    client->connect();
    for (int round = 0; round < 100 && connections.count < 2; ++round) {
        client->poll({}, connections);
        server->poll({}, connections);
    }
    return connections.count == 2 && own.is_open() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
}
