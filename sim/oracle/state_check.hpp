#pragma once

#include "oracle/history.hpp"

namespace sim {

/// The client's copy of the entity; null if there is none in view.
[[nodiscard]] entt::entity copy_in_view(const entangle::Client& client, NetRef ref);

/// Whether the client is in the component's audience.
[[nodiscard]] bool is_sent(const Entry& entry, std::size_t part, ClientId client);

/// Whether a client keeps the first value that it gets of this component.
[[nodiscard]] bool is_sent_once(const Entry& entry, std::size_t part);

/// Compares what a client shows with what the server had, and let it see, at one tick.
struct StateCheck {
    const entangle::Client& client;
    const TickState& tick_state;
    /// Nothing is in flight, so the client must know everything that the tick's state implies.
    bool at_rest = false;

    /// Describes the first difference; blank if there is none. Of a component that is sent once,
    /// only its presence counts.
    [[nodiscard]] std::string mismatch(const Entry& entry, const State& shown) const;

private:
    [[nodiscard]] std::string part_mismatch(const Entry& entry, std::size_t part,
                                            const Value& shown) const;
    [[nodiscard]] std::string reference_mismatch(Reference actual, Reference shown) const;
    [[nodiscard]] std::string entry_mismatch(const Value& actual, const Value& shown) const;
    [[nodiscard]] bool must_resolve(NetRef target) const;
    [[nodiscard]] bool may_wait(const Value& actual) const;
};

} // namespace sim
