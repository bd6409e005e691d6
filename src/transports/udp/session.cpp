#include "transports/udp/session.hpp"

#include "transports/disconnect_reasons.hpp"

#include <openssl/err.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace entangle::udp {
namespace {

/// One cipher, so that `record_overhead` is constant.
constexpr const char* cipher_suites = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256";
constexpr std::size_t smallest_datagram = 512;

long control_pipe(BIO* /*pipe*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
}

unsigned longest_timer(SSL* /*ssl*/, unsigned /*microseconds*/) {
    return std::numeric_limits<unsigned>::max();
}

Session& session_of(BIO* pipe) {
    return *static_cast<Session*>(BIO_get_data(pipe));
}

} // namespace

Result<Context> Context::create(std::size_t datagram_size, const char* curves) {
    if (datagram_size < smallest_datagram || datagram_size > largest_datagram) {
        return Error{Cause::invalid_argument, "datagram_size must be from 512 to 16384"};
    }
    ERR_clear_error();
    Context context{.datagram_size = datagram_size};
    context.ssl.reset(SSL_CTX_new(DTLS_method()));
    context.pipe.reset(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "entangle"));
    SSL_CTX* ssl = context.ssl.get();
    BIO_METHOD* pipe = context.pipe.get();
    // The fragment size also sets how large each session's write buffer is.
    if (!ssl || !pipe || !SSL_CTX_set_min_proto_version(ssl, DTLS1_2_VERSION) ||
        !SSL_CTX_set_max_proto_version(ssl, DTLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(ssl, cipher_suites) || !SSL_CTX_set1_groups_list(ssl, curves) ||
        !SSL_CTX_set_max_send_fragment(ssl, static_cast<long>(datagram_size))) {
        return openssl_error(Cause::io_failure, "cannot set up DTLS");
    }
    SSL_CTX_set_options(ssl, SSL_OP_NO_QUERY_MTU | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_cookie_generate_cb(ssl, Session::give_cookie);
    SSL_CTX_set_cookie_verify_cb(ssl, Session::check_cookie);
    BIO_meth_set_read(pipe, Session::read_pipe);
    BIO_meth_set_write(pipe, Session::write_pipe);
    BIO_meth_set_ctrl(pipe, control_pipe);
    return context;
}

std::unique_ptr<Session> Session::create(const Context& context, Socket& socket) {
    auto session = std::make_unique<Session>(socket);
    session->ssl_.reset(SSL_new(context.ssl.get()));
    SSL* ssl = session->ssl_.get();
    BIO* pipe = ssl ? BIO_new(context.pipe.get()) : nullptr;
    if (!pipe) {
        return nullptr;
    }
    BIO_set_data(pipe, session.get());
    BIO_set_init(pipe, 1);
    SSL_set_bio(ssl, pipe, pipe);
    // The MTU governs only the handshake, whose datagrams must fit OpenSSL's 4 KiB staging buffer.
    SSL_set_mtu(ssl, static_cast<long>(std::min(context.datagram_size, safe_datagram_size)));
    DTLS_set_timer_cb(ssl, longest_timer);
    return session;
}

Session::Event Session::connect(const Address& server, Time now) {
    remote_ = server;
    SSL_set_connect_state(ssl_.get());
    return advance(now);
}

Session::HelloResult Session::listen(const Address& client, const Record& hello,
                                     const Cookies& cookies) {
    remote_ = client;
    cookies_ = cookies;
    input_ = hello.bytes;
    Flight challenge;
    captured_ = &challenge;
    const Owned<BIO_ADDR, BIO_ADDR_free> unused{BIO_ADDR_new()};
    const bool verified = unused && DTLSv1_listen(ssl_.get(), unused.get()) == 1;
    captured_ = nullptr;
    input_ = {};
    ERR_clear_error();
    if (verified) {
        return HelloResult::verified;
    }
    return challenge.empty() ? HelloResult::malformed : HelloResult::challenged;
}

Session::Event Session::take(const Record& record, Time now, std::span<std::byte>& plaintext) {
    if (!expects(record)) {
        if (established_ && record.encrypted && record.type == RecordType::handshake) {
            repeat_flight(now, answer_interval);
        }
        return Event::rejected;
    }
    input_ = record.bytes;
    const Event event = established_ ? decrypt(plaintext) : advance(now);
    input_ = {};
    return event;
}

/// Whether the record suits the session's state. Unexpected records never reach OpenSSL, which
/// would keep a hundred early encrypted ones, at 17 KiB each.
bool Session::expects(const Record& record) const {
    if (established_) {
        return record.encrypted &&
               (record.type == RecordType::data || record.type == RecordType::alert);
    }
    // The peer's records are encrypted once its ChangeCipherSpec has been read.
    return record.encrypted == is_in_state("TRCCS") && record.type != RecordType::data;
}

/// The numbers of `SSL_get_state` differ between the library that a game is built with and the one
/// that it runs with. The names do not.
bool Session::is_in_state(std::string_view name) const {
    return SSL_state_string(ssl_.get()) == name;
}

Session::Event Session::advance(Time now) {
    Flight flight;
    captured_ = &flight;
    // SSL_get_error would take anything left in the thread's queue for this call's failure.
    ERR_clear_error();
    const int result = SSL_do_handshake(ssl_.get());
    captured_ = nullptr;
    established_ = result == 1;
    if (!flight.empty() || established_) {
        hello_ = !established_ && is_in_state("TWFIN") ? std::move(flight_) : Flight{};
        flight_ = std::move(flight);
        flight_sent_ = now;
    }
    if (established_) {
        return Event::established;
    }
    if (SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ) {
        return Event::none;
    }
    reason_ = handshake_failure();
    ERR_clear_error();
    return Event::ended;
}

Error Session::handshake_failure() const {
    const int reason = ERR_GET_REASON(ERR_peek_last_error());
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        const long verdict = SSL_get_verify_result(ssl_.get());
        return {Cause::bad_certificate, "the certificate of " + remote_.text() +
                                            " is not trusted: " +
                                            (verdict == X509_V_ERR_APPLICATION_VERIFICATION
                                                 ? "its fingerprint differs"
                                                 : X509_verify_cert_error_string(verdict))};
    }
    if (reason == SSL_AD_REASON_OFFSET + static_cast<int>(Refusal::server_full)) {
        return transports::server_full();
    }
    if (reason == SSL_AD_REASON_OFFSET + static_cast<int>(Refusal::address_full)) {
        return transports::address_full();
    }
    return openssl_error(Cause::bad_data, "the handshake with " + remote_.text() + " failed");
}

Session::Event Session::decrypt(std::span<std::byte>& plaintext) {
    std::size_t size = 0;
    if (SSL_read_ex(ssl_.get(), plaintext.data(), plaintext.size(), &size) == 1) {
        plaintext = plaintext.first(size);
        flight_ = Flight{};
        return Event::data;
    }
    // Unlike SSL_get_error, SSL_want_read ignores the error queue, so no record has to clear it.
    if (SSL_want_read(ssl_.get())) {
        return Event::rejected;
    }
    ERR_clear_error();
    reason_ = SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN
                  ? transports::closed_by_peer()
                  : Error{Cause::bad_data, "the peer broke the DTLS protocol"};
    return Event::ended;
}

void Session::repeat_flight(Time now, Duration interval) {
    if (now - flight_sent_ < interval) {
        return;
    }
    flight_sent_ = now;
    for (const Flight* flight : {&flight_, &hello_}) {
        for (const std::vector<std::byte>& datagram : *flight) {
            socket_.send(remote_, datagram);
        }
    }
}

bool Session::send(Bytes plaintext) {
    std::size_t written = 0;
    if (SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written) == 1) {
        return written > 0;
    }
    ERR_clear_error();
    return false;
}

void Session::send_close() {
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
}

int Session::read_pipe(BIO* pipe, char* into, int capacity) {
    const Bytes input = std::exchange(session_of(pipe).input_, {});
    BIO_clear_retry_flags(pipe);
    if (input.empty() || std::cmp_greater(input.size(), capacity)) {
        BIO_set_retry_read(pipe);
        return -1;
    }
    std::memcpy(into, input.data(), input.size());
    return static_cast<int>(input.size());
}

/// Always succeeds: a datagram that the system refuses is simply lost.
int Session::write_pipe(BIO* pipe, const char* from, int size) {
    Session& session = session_of(pipe);
    const Bytes datagram = std::as_bytes(std::span{from, static_cast<std::size_t>(size)});
    session.socket_.send(session.remote_, datagram);
    if (session.captured_) {
        session.captured_->emplace_back(datagram.begin(), datagram.end());
    }
    return size;
}

int Session::give_cookie(SSL* ssl, unsigned char* cookie, unsigned* size) {
    std::memcpy(cookie, session_of(SSL_get_rbio(ssl)).cookies_.front().data(), sizeof(Cookie));
    *size = sizeof(Cookie);
    return 1;
}

int Session::check_cookie(SSL* ssl, const unsigned char* cookie, unsigned size) {
    return std::ranges::any_of(session_of(SSL_get_rbio(ssl)).cookies_, [&](const Cookie& good) {
        return same_secret(good, std::as_bytes(std::span{cookie, size}));
    });
}

} // namespace entangle::udp
