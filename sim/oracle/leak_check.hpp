#pragma once

#include "oracle/conditions.hpp"
#include "oracle/message_check.hpp"

namespace sim {

/// Searches the datagrams on their way to one client for watermarks, at every bit, and checks that
/// each is of a value or a message that the client may have.
class LeakCheck {
public:
    LeakCheck(const ClientContext& context, const MessageCheck& messages)
        : context_{context}, messages_{messages} {}

    /// `newest` is the last watermark that has been given out.
    void check(entangle::Bytes datagram, Watermark newest);
    void forget() { cleared_.clear(); }

private:
    [[nodiscard]] bool is_of_last_state(Watermark mark) const;
    [[nodiscard]] bool may_have(Watermark mark) const;

    ClientContext context_;
    const MessageCheck& messages_;
    std::set<std::pair<ClientId, Watermark>> cleared_;
};

} // namespace sim
