#pragma once

#include "transports/udp/crypto.hpp"

#include <entangle/udp.hpp>

#include <openssl/types.h>

namespace entangle::udp {

/// Gives a server its key and certificate, and returns their fingerprint.
Result<std::string> install_identity(SSL_CTX* context, const UdpServerSettings& settings);

/// Tells a client whom to trust. `pin` receives the fingerprint, and must outlive `context`.
Result<> install_trust(SSL_CTX* context, const UdpClientSettings& settings, bool is_loopback,
                       Digest& pin);

} // namespace entangle::udp
