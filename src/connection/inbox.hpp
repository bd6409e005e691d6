#pragma once

#include "base/ring.hpp"
#include "connection/fragment.hpp"

#include <map>
#include <utility>

namespace entangle::connection {

/// A bound, with the name of the setting that it comes from.
struct Limit {
    std::size_t value = 0;
    std::string_view name;

    [[nodiscard]] Error exceeded() const {
        return {Cause::limit_exceeded,
                std::string{name} + " of " + std::to_string(value) + " was exceeded"};
    }
};

/// Reassembles messages and puts them in order. It never checks for repeats: a fragment is sent
/// again only if its packet was reported lost, and `Receipts` refuses such a packet.
class Inbox {
public:
    struct Limits {
        Limit message_bytes;
        Limit buffered_bytes;
    };

    struct Delivery {
        Channel channel{};
        std::vector<std::byte> bytes;
    };

    explicit Inbox(Limits limits) : limits_{limits} {}

    /// Takes in the fragments of an accepted packet.
    Result<> add(Bytes packet, std::span<const LocatedFragment> fragments);

    /// Complete messages, for the caller to pop.
    [[nodiscard]] const base::Ring<Delivery>& deliveries() const { return deliveries_; }
    void pop_delivery();
    /// How many messages have begun to arrive since the last call. A rate is measured by this, as
    /// deliveries come in bursts when a lost message has held later ones up.
    std::size_t take_begun() { return std::exchange(begun_, 0); }
    /// Frees the buffers if there has been no message since the last call.
    void free_idle();

private:
    /// A message that is partly here, or that waits for earlier ordered ones.
    struct Assembly {
        std::vector<std::byte> bytes;
        std::size_t received = 0;
    };

    using Key = std::pair<Channel, std::uint32_t>;

    Result<> assemble(const Fragment& fragment, wire::BitReader in);
    bool deliver_if_complete(Key key);

    Limits limits_;

    std::map<Key, Assembly> assemblies_;
    std::size_t buffered_ = 0;
    std::size_t begun_ = 0;
    std::uint32_t next_ordered_ = 0;
    bool used_ = false;
    base::Ring<Delivery> deliveries_;
};

} // namespace entangle::connection
