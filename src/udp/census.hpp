#pragma once

#include "udp/record.hpp"
#include "udp/socket.hpp"

#include <unordered_map>

namespace entangle::udp {

/// Counts connections and handshakes, in all and by network.
class Census {
public:
    explicit Census(const UdpServerSettings& settings) : settings_{settings} {}

    /// Why there is no room for one more from this address, if there is none.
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
