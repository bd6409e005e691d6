#pragma once

#include "transports/udp/socket.hpp"

namespace entangle::udp {

/// The rest of `UdpClient::create`, once the host is resolved. Tests give their own addresses.
Result<std::unique_ptr<UdpClient>> create_client(UdpClientSettings settings,
                                                 std::vector<Address> addresses);

/// A client for "host:port", which "#" and a fingerprint may follow. Without one, the client trusts
/// as `settings` say.
Result<std::unique_ptr<Transport>> client_for(const std::string& address,
                                              UdpClientSettings settings);

} // namespace entangle::udp
