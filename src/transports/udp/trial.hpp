#pragma once

#include "transports/udp/crypto.hpp"

#include <openssl/ssl.h>

namespace entangle::udp {

/// Shakes hands with a server's context in memory, as a client would that trusts anyone. OpenSSL
/// takes keys and certificates that no handshake can use, and says so only then.
Result<> try_handshake(SSL_CTX* server);

} // namespace entangle::udp
