#pragma once

#include "base/assert.hpp"
#include "transports/udp/record.hpp"
#include "transports/udp/socket.hpp"

#include <unordered_map>

namespace entangle::udp {

/// Counts a server's connections and handshakes, in all and by network, to enforce its limits.
class ConnectionCounts {
public:
    explicit ConnectionCounts(const UdpServerSettings& settings) : settings_{settings} {}

    /// Which limit another connection from this address would pass; nothing if there is room.
    [[nodiscard]] std::optional<Refusal> refusal(const Address& address) const {
        if (total_ >= settings_.max_connections) {
            return Refusal::server_full;
        }
        const auto found = by_network_.find(address.network());
        if (found != by_network_.end() && found->second >= settings_.max_connections_per_address &&
            !(settings_.exempt_loopback && address.is_loopback())) {
            return Refusal::address_full;
        }
        return std::nullopt;
    }

    void add(const Address& address) {
        ++total_;
        ++by_network_[address.network()];
    }

    void remove(const Address& address) {
        ENTANGLE_ASSERT(by_network_.contains(address.network()),
                        "only a counted address is removed");
        --total_;
        if (--by_network_[address.network()] == 0) {
            by_network_.erase(address.network());
        }
    }

private:
    const UdpServerSettings& settings_;
    std::unordered_map<Address, std::size_t, AddressHash> by_network_;
    std::size_t total_ = 0;
};

} // namespace entangle::udp
