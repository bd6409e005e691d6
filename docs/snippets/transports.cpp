#include <entangle/link.hpp>
#include <entangle/ticket.hpp>
#include <entangle/udp.hpp>

namespace manual {

using namespace std::chrono_literals;

void publish(std::string_view fingerprint);

void open_sockets(const std::string& published) {
    auto server =
        entangle::UdpServer::listen({.host = "::", .port = 7777, .key_file = "server.key"});
    publish((*server)->fingerprint());

    auto client = entangle::UdpClient::create(
        {.host = "game.example.com", .port = 7777, .fingerprint = published});
}

void use_tickets(const decltype(entangle::TicketKey::secret)& thirty_two_random_bytes,
                 entangle::Bytes account_id, entangle::Bytes presented,
                 std::chrono::sys_seconds now) {
    const entangle::TicketKey key{.secret = thirty_two_random_bytes, .audience = "match 81"};
    auto ticket = entangle::issue_ticket(key, account_id, now + 30s); // on the matchmaker

    entangle::TicketChecker checker{key};          // on the server
    auto account = checker.redeem(presented, now); // the payload, or an error
}

void spoil_a_link() {
    entangle::MemoryNetwork network;
    auto end = network.client();
    entangle::FaultyTransport link{*end, entangle::LinkFaults::symmetric(100ms, 0.05), /*seed*/ 7};
    link.faults().incoming.bits_per_second = 256'000;
}

} // namespace manual
