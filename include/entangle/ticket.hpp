#pragma once

#include <entangle/transport.hpp>

#include <array>
#include <set>
#include <string>
#include <vector>

namespace entangle {

/// What a matchmaker and a server must agree on.
struct TicketKey {
    /// At least 32 random bytes, which no client may know.
    std::vector<std::byte> secret;
    /// Names the server or match. A ticket is good for one audience only.
    std::string audience;
};

/// Makes a ticket that admits its bearer once, before `expiry`. The payload is the game's, such
/// as an account id; the bearer can read it but not alter it. Part of `entangle::udp`.
Result<std::vector<std::byte>> issue_ticket(const TicketKey& key, Bytes payload,
                                            std::chrono::sys_seconds expiry);

/// Checks tickets on a server, and remembers the used ones until they expire.
class TicketChecker {
public:
    /// With `max_remembered` used tickets unexpired, further ones are refused.
    explicit TicketChecker(TicketKey key, std::size_t max_remembered = 65'536);

    /// The payload of a good ticket, which is thereby used up. A forged or damaged ticket is
    /// `bad_data`, and an expired or used one is `refused`.
    Result<std::vector<std::byte>> redeem(Bytes ticket, std::chrono::sys_seconds now);

private:
    TicketKey key_;
    std::size_t max_remembered_;
    /// Expiry and signature.
    std::set<std::pair<std::chrono::sys_seconds, std::array<std::byte, 32>>> used_;
    /// Tickets that expire by then may have been used and forgotten, should the clock go back.
    std::chrono::sys_seconds forgotten_until_ = std::chrono::sys_seconds::min();
};

} // namespace entangle
