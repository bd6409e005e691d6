// The formats that stand alone. The first byte picks one.

#include "report.hpp"
#include "target.hpp"
#include "transports/udp/identity.hpp"
#include "transports/udp/session.hpp"
#include "wire/codes.hpp"

#include <entangle/ticket.hpp>

namespace fuzz {
namespace {

namespace udp = entangle::udp;
namespace wire = entangle::wire;

entangle::TicketKey ticket_key() {
    return {.secret = Input(32, std::byte{1}), .audience = "fuzz"};
}

bool redeem_ticket(Bytes input) {
    entangle::TicketChecker checker{ticket_key()};
    const bool redeemed = static_cast<bool>(checker.redeem(input, {}));
    if (checker.redeem(input, {})) {
        sim::fail(sim::promise::hostile_peers, "a ticket was good twice");
    }
    return redeemed;
}

std::vector<Input> ticket_seeds() {
    const std::chrono::sys_seconds expiry{std::chrono::seconds{30}};
    return {*entangle::issue_ticket(ticket_key(), wire::bytes_of("account"), expiry)};
}

bool starts_cookie(const udp::CookieMark& start, const udp::Record& challenge) {
    // RFC 6347: the cookie follows the message's header, a version and a length.
    constexpr std::size_t offset = udp::record_header_size + 12 + 2 + 1;
    return challenge.bytes.size() >= offset + start.size() &&
           std::ranges::equal(start, challenge.bytes.subspan(offset, start.size()));
}

bool split_records(Bytes input) {
    const udp::Records records{input};
    std::size_t covered = 0;
    for (const udp::Record& record : records) {
        covered += record.bytes.size();
        if (const std::optional<udp::CookieMark> start = record.challenge();
            start && !starts_cookie(*start, record)) {
            sim::fail(sim::promise::hostile_peers, "a mark is not the start of its cookie");
        }
        if (record.client_random() &&
            udp::Records{udp::refusal_alert(record, udp::Refusal::server_full)}.empty()) {
            sim::fail(sim::promise::hostile_peers, "a refusal is not a record");
        }
    }
    if (!records.empty() && covered != input.size()) {
        sim::fail(sim::promise::hostile_peers, "the records do not make up their datagram");
    }
    return !records.empty();
}

/// What a real client sends first, to a socket on loopback; then that twice in one datagram.
std::vector<Input> record_seeds() {
    entangle::UdpStatistics statistics;
    udp::Socket ear{statistics, udp::largest_datagram};
    udp::Socket mouth{statistics, udp::largest_datagram};
    const auto loopback = [](std::uint16_t port) {
        return udp::Address{.ip = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 127, 0, 0, 1},
                            .port = port};
    };
    sim::require(ear.bind(loopback(0)), "bind");
    sim::require(mouth.connect(loopback(ear.port())), "connect");
    const udp::Context context = *udp::Context::create(1200, udp::client_curves);
    udp::Session::create(context, mouth)->connect(loopback(ear.port()), {});
    udp::DatagramBuffer buffer;
    const Bytes hello = ear.receive(buffer).value().datagram;
    std::vector<Input> seeds(2, Input{hello.begin(), hello.end()});
    std::ranges::copy(hello, std::back_inserter(seeds.back()));
    return seeds;
}

bool trust_fingerprint(Bytes input) {
    static const udp::Context context = *udp::Context::create(1200, udp::client_curves);
    static udp::Digest pin;
    const std::string text{reinterpret_cast<const char*>(input.data()), input.size()};
    return static_cast<bool>(
        udp::install_trust(context.ssl.get(), {.fingerprint = text}, false, pin));
}

std::vector<Input> fingerprint_seeds() {
    const std::string text = udp::to_hex(ticket_key().secret);
    const Bytes bytes = wire::bytes_of(text);
    return {{bytes.begin(), bytes.end()}};
}

constexpr std::array<Target, 3> formats{{{redeem_ticket, ticket_seeds},
                                         {split_records, record_seeds},
                                         {trust_fingerprint, fingerprint_seeds}}};

bool read_format(Bytes input) {
    const Target& format = formats.at(take_byte(input) % formats.size());
    return format.run(input);
}

std::vector<Input> format_seeds() {
    std::vector<Input> seeds;
    for (std::size_t index = 0; index < formats.size(); ++index) {
        for (const Input& seed : formats.at(index).seeds()) {
            seeds.push_back({static_cast<std::byte>(index)});
            std::ranges::copy(seed, std::back_inserter(seeds.back()));
        }
    }
    return seeds;
}

const bool formats_added = add_target("formats", {read_format, format_seeds});

} // namespace
} // namespace fuzz
