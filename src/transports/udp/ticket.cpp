#include "transports/udp/big_endian.hpp"
#include "transports/udp/crypto.hpp"

#include <entangle/ticket.hpp>

#include <algorithm>
#include <iterator>
#include <set>
#include <string_view>

namespace entangle {
namespace {

// A ticket is: version, expiry, nonce, payload, signature.
constexpr std::byte ticket_version{1};
constexpr std::size_t nonce_offset = 1 + 8;
constexpr std::size_t payload_offset = nonce_offset + 16;

void append(std::vector<std::byte>& to, Bytes bytes) {
    std::ranges::copy(bytes, std::back_inserter(to));
}

/// The signature covers the audience too, so a ticket works only on the server that it names.
Result<udp::Digest> sign(const TicketKey& key, Bytes body) {
    if (key.secret.size() < sizeof(udp::Digest)) {
        return Error{Cause::invalid_argument, "the ticket secret must have at least 32 bytes"};
    }
    constexpr std::string_view purpose = "entangle ticket";
    std::vector<std::byte> message;
    append(message, std::as_bytes(std::span{purpose}));
    udp::append_number(message, key.audience.size());
    append(message, std::as_bytes(std::span{key.audience}));
    append(message, body);
    return udp::hmac_sha256(key.secret, message);
}

/// Returns the ticket's signature, or fails if the ticket is not genuine.
Result<udp::Digest> authenticate(const TicketKey& key, Bytes ticket) {
    if (ticket.size() < payload_offset + sizeof(udp::Digest)) {
        return Error{Cause::bad_data, "the ticket is missing or cut short"};
    }
    if (ticket.front() != ticket_version) {
        return Error{Cause::version_mismatch, "the ticket is in an unknown format"};
    }
    Result<udp::Digest> signature = sign(key, ticket.first(ticket.size() - sizeof(udp::Digest)));
    if (signature && !udp::same_secret(*signature, ticket.last(sizeof(udp::Digest)))) {
        return Error{Cause::bad_data, "the ticket is damaged, forged or for another server"};
    }
    return signature;
}

} // namespace

Result<std::vector<std::byte>> issue_ticket(const TicketKey& key, Bytes payload,
                                            std::chrono::sys_seconds expiry) {
    std::vector<std::byte> ticket{ticket_version};
    udp::append_number(ticket, static_cast<std::uint64_t>(expiry.time_since_epoch().count()));
    ticket.resize(payload_offset);
    if (auto filled = udp::fill_random(std::span{ticket}.subspan(nonce_offset)); !filled) {
        return filled.error();
    }
    append(ticket, payload);
    const Result<udp::Digest> signature = sign(key, ticket);
    if (!signature) {
        return signature.error();
    }
    append(ticket, *signature);
    return ticket;
}

struct TicketChecker::State {
    TicketKey key;
    TicketCheckerSettings settings;
    /// The expiry and signature of each redeemed ticket that has not expired.
    std::set<std::pair<std::chrono::sys_seconds, udp::Digest>> used;
    /// The latest expiry dropped from `used`. Tickets up to then stay refused if the clock goes
    /// back.
    std::chrono::sys_seconds forgotten_until = std::chrono::sys_seconds::min();
};

TicketChecker::TicketChecker(TicketKey key, TicketCheckerSettings settings)
    : state_{std::make_unique<State>(State{std::move(key), settings})} {}
TicketChecker::TicketChecker(TicketChecker&&) noexcept = default;
TicketChecker& TicketChecker::operator=(TicketChecker&&) noexcept = default;
TicketChecker::~TicketChecker() = default;

Result<std::vector<std::byte>> TicketChecker::redeem(Bytes ticket, std::chrono::sys_seconds now) {
    auto& [key, settings, used, forgotten_until] = *state_;
    const Result<udp::Digest> signature = authenticate(key, ticket);
    if (!signature) {
        return signature.error();
    }
    while (!used.empty() && used.begin()->first <= now) {
        forgotten_until = used.extract(used.begin()).value().first;
    }
    const auto seconds = static_cast<std::int64_t>(udp::number_at(ticket, 1, 8));
    const std::chrono::sys_seconds expiry{std::chrono::seconds{seconds}};
    if (expiry <= std::max(now, forgotten_until)) {
        return Error{Cause::refused, "the ticket has expired"};
    }
    if (used.contains({expiry, *signature})) {
        return Error{Cause::refused, "the ticket has been used"};
    }
    if (used.size() >= settings.max_remembered) {
        return Error{Cause::limit_exceeded, "too many tickets are in use (max_remembered)"};
    }
    used.emplace(expiry, *signature);
    return std::vector<std::byte>(ticket.begin() + payload_offset,
                                  ticket.end() - sizeof(udp::Digest));
}

} // namespace entangle
