#pragma once

#include "transports/udp/socket.hpp"

namespace entangle::udp {

/// The rest of `UdpClient::create`, once the host is resolved. Tests give their own addresses.
Result<std::unique_ptr<UdpClient>> create_client(UdpClientSettings settings,
                                                 std::vector<Address> addresses);

} // namespace entangle::udp
