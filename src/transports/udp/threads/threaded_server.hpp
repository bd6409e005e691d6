#pragma once

#include "transports/udp/threads/transport_thread.hpp"

namespace entangle {

struct UdpServer::Seal {};

namespace udp {

/// Makes one server of several that share a port, and gives each a thread.
Result<std::unique_ptr<UdpServer>> run_on_threads(std::vector<std::unique_ptr<UdpServer>> sockets,
                                                  TransportThread::Limits limits);

} // namespace udp
} // namespace entangle
