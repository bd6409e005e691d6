#include "transports/udp/trial.hpp"

#include "transports/udp/session.hpp"

#include <openssl/err.h>

namespace entangle::udp {

Result<> try_handshake(SSL_CTX* server) {
    const Result<Context> client = Context::create(largest_datagram, client_curves);
    if (!client) {
        return client.error();
    }
    const std::array ends{Owned<SSL, SSL_free>{SSL_new(client->ssl.get())},
                          Owned<SSL, SSL_free>{SSL_new(server)}};
    const std::array ways{Owned<BIO, BIO_free>{BIO_new(BIO_s_mem())},
                          Owned<BIO, BIO_free>{BIO_new(BIO_s_mem())}};
    if (!ends[0] || !ends[1] || !ways[0] || !ways[1]) {
        return openssl_error(Cause::io_failure, "cannot start a handshake");
    }
    for (std::size_t end = 0; end < ends.size(); ++end) {
        BIO_up_ref(ways[0].get());
        BIO_up_ref(ways[1].get());
        SSL_set_bio(ends[end].get(), ways[end].get(), ways[1 - end].get());
        SSL_set_mtu(ends[end].get(), long{safe_datagram_size});
    }
    SSL_set_connect_state(ends[0].get());
    SSL_set_accept_state(ends[1].get());
    // The client's hello, the server's answer with its certificate and signature, and the client's
    // reply to those.
    for (SSL* end : {ends[0].get(), ends[1].get(), ends[0].get()}) {
        if (SSL_get_error(end, SSL_do_handshake(end)) != SSL_ERROR_WANT_READ) {
            return openssl_error(Cause::bad_data, "no handshake would succeed");
        }
    }
    return {};
}

} // namespace entangle::udp
