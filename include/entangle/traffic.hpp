#pragma once

#include <entangle/detail/forward.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace entangle {

/// Where the bytes sent to one client went. The three lists add up to `bytes`, to the bit, and
/// leave out what took none. What was lost and sent again counts each time.
struct Traffic {
    struct Field {
        std::string archetype;
        std::string component;
        /// Such as "value.x". Empty for a component that is sent once, which travels whole.
        std::string name;
        std::uint64_t bits = 0;
    };

    struct Item {
        std::string name;
        std::uint64_t bits = 0;
    };

    std::vector<Field> fields;
    /// By the name of the type.
    std::vector<Item> messages;
    /// The protocol's own parts, as docs/debugging.md lists them.
    std::vector<Item> overheads;

    /// What the transport was handed, before it adds headers of its own.
    std::uint64_t bytes = 0;
    std::uint64_t datagrams = 0;
};

/// Itemises what a server sends to one client, from `Server::measure` until its last copy is
/// destroyed. It may outlive both the client and the server.
class TrafficMeter {
public:
    /// All since it was made. Call it on the server's thread, between updates.
    [[nodiscard]] Traffic read() const;

private:
    friend detail::Access;
    explicit TrafficMeter(std::shared_ptr<const detail::Meter> meter) : meter_{std::move(meter)} {}

    std::shared_ptr<const detail::Meter> meter_;
};

} // namespace entangle
