#pragma once

#include "base/assert.hpp"
#include "transports/udp/record.hpp"
#include "transports/udp/socket.hpp"

#include <mutex>
#include <unordered_map>

namespace entangle::udp {

/// Counts a server's connections and handshakes, in all and by network, to enforce its limits. All
/// of its threads share one.
class ConnectionCounts {
public:
    explicit ConnectionCounts(UdpServerSettings settings) : settings_{std::move(settings)} {}

    /// Counts another from this address, or returns the limit that it would pass.
    [[nodiscard]] std::optional<Refusal> try_add(const Address& address) {
        const std::scoped_lock lock{mutex_};
        if (total_ >= settings_.max_connections) {
            return Refusal::server_full;
        }
        std::size_t& from_network = by_network_[address.network()];
        if (from_network >= settings_.max_connections_per_address &&
            !(settings_.exempt_loopback && address.is_loopback())) {
            return Refusal::address_full;
        }
        ++total_;
        ++from_network;
        return std::nullopt;
    }

    void add(const Address& address) {
        const std::scoped_lock lock{mutex_};
        ++total_;
        ++by_network_[address.network()];
    }

    void remove(const Address& address) {
        const std::scoped_lock lock{mutex_};
        ENTANGLE_ASSERT(by_network_.contains(address.network()),
                        "only a counted address is removed");
        --total_;
        if (--by_network_[address.network()] == 0) {
            by_network_.erase(address.network());
        }
    }

private:
    UdpServerSettings settings_;
    std::mutex mutex_;
    std::unordered_map<Address, std::size_t, AddressHash> by_network_;
    std::size_t total_ = 0;
};

} // namespace entangle::udp
