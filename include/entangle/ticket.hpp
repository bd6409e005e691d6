#pragma once

// Signed tickets, with which a matchmaker lets a player join. Link `entangle::udp`.

#include <entangle/transport.hpp>

#include <memory>
#include <string>
#include <vector>

namespace entangle {

/// What a matchmaker and a server must agree on.
struct TicketKey {
    /// At least 32 random bytes, which no client may know.
    std::vector<std::byte> secret{};
    /// Names the server or match. A ticket is good for one audience only.
    std::string audience{};
};

/// Makes a ticket that admits its bearer once, before `expiry`. The payload is the game's, such
/// as an account id; the bearer can read it but not alter it.
Result<std::vector<std::byte>> issue_ticket(const TicketKey& key, Bytes payload,
                                            std::chrono::sys_seconds expiry);

struct TicketCheckerSettings {
    /// With this many used tickets unexpired, further ones are refused.
    std::size_t max_remembered = 65'536;
};

/// Checks tickets on a server, and remembers the used ones until they expire.
class TicketChecker {
public:
    explicit TicketChecker(TicketKey key, TicketCheckerSettings settings = {});
    TicketChecker(TicketChecker&& other) noexcept;
    TicketChecker& operator=(TicketChecker&& other) noexcept;
    ~TicketChecker();

    /// The payload of a good ticket, which is thereby used up. A forged or damaged ticket is
    /// `bad_data`, and an expired or used one is `refused`.
    Result<std::vector<std::byte>> redeem(Bytes ticket, std::chrono::sys_seconds now);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace entangle
