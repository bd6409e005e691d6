#pragma once

#include "udp/socket.hpp"

namespace entangle::udp {

/// `UdpClient::create`, once the host is resolved.
Result<std::unique_ptr<UdpClient>> create_client(UdpClientSettings settings,
                                                 std::vector<Address> addresses);

} // namespace entangle::udp
