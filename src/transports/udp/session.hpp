#pragma once

#include "transports/udp/crypto.hpp"
#include "transports/udp/record.hpp"
#include "transports/udp/socket.hpp"

#include <openssl/ssl.h>

namespace entangle::udp {

/// Proves that a client receives at its address. A cookie is short enough that the server's first
/// reply is smaller than any hello, so the server amplifies no attack.
/// It begins with a `CookieMark`.
using Cookie = std::array<std::byte, 16>;
/// The cookie to hand out, then an older one that is still good.
using Cookies = std::array<Cookie, 2>;

/// How often a client repeats an unanswered flight, and how often at most a server answers again.
inline constexpr Duration retry_interval = std::chrono::milliseconds{300};
inline constexpr Duration answer_interval = retry_interval / 3;

/// A key exchange on a larger curve would cost the server ten times as much. A client names the
/// larger curves too, because its list also says which certificates the client accepts.
inline constexpr const char* server_curves = "X25519:P-256";
inline constexpr const char* client_curves = "X25519:P-256:P-384:P-521";

/// What the sessions of one transport share.
struct Context {
    static Result<Context> create(std::size_t datagram_size, const char* curves);

    Owned<SSL_CTX, SSL_CTX_free> ssl;
    Owned<BIO_METHOD, BIO_meth_free> pipe;
    std::size_t datagram_size = 0;
};

/// One end of one DTLS connection.
///
/// OpenSSL's retransmission timer reads the wall clock, so it is set out of reach. Instead the
/// session keeps its last flight of handshake datagrams: a client repeats it while no answer comes,
/// and a server when it hears the client repeat.
class Session {
public:
    enum class Event : std::uint8_t { none, rejected, established, data, ended };
    enum class HelloResult : std::uint8_t { malformed, challenged, verified };

    /// Null if OpenSSL is out of memory.
    static std::unique_ptr<Session> create(const Context& context, Socket& socket);
    explicit Session(Socket& socket) : socket_{socket} {}

    /// Starts a client's handshake.
    Event connect(const Address& server, Time now);
    /// Answers a hello that lacks a good cookie, and keeps nothing of it.
    HelloResult listen(const Address& client, const Record& hello, const Cookies& cookies);
    /// Starts a server's handshake, from the hello that `listen` last verified.
    Event accept(Time now) { return advance(now); }

    /// Handles one record. On `Event::data`, `plaintext` is narrowed to the decrypted bytes.
    Event take(const Record& record, Time now, std::span<std::byte>& plaintext);
    /// Sends the last flight again, unless it was sent within `interval`.
    void repeat_flight(Time now, Duration interval);
    [[nodiscard]] bool send(Bytes plaintext);
    void send_close();

    [[nodiscard]] bool is_established() const { return established_; }
    /// Why the session ended.
    [[nodiscard]] const Error& reason() const { return reason_; }

private:
    friend struct Context;
    // OpenSSL's callbacks. The pipe is a BIO that reads `input_` and writes to the socket.
    static int read_pipe(BIO* pipe, char* into, int capacity);
    static int write_pipe(BIO* pipe, const char* from, int size);
    static int give_cookie(SSL* ssl, unsigned char* cookie, unsigned* size);
    static int check_cookie(SSL* ssl, const unsigned char* cookie, unsigned size);

    [[nodiscard]] bool expects(const Record& record) const;
    [[nodiscard]] bool is_in_state(std::string_view name) const;
    Event advance(Time now);
    Event decrypt(std::span<std::byte>& plaintext);
    [[nodiscard]] Error handshake_failure() const;

    using Flight = std::vector<std::vector<std::byte>>;

    Socket& socket_;
    Address remote_;
    Owned<SSL, SSL_free> ssl_;
    /// What OpenSSL will read next.
    Bytes input_;
    /// Where to copy what OpenSSL writes, if anywhere.
    Flight* captured_ = nullptr;
    Flight flight_;
    /// A client's hello, once its last flight has followed. If the client's port has changed, the
    /// server ignores that flight, but answers the hello with a new challenge.
    Flight hello_;
    Time flight_sent_{};
    Cookies cookies_{};
    bool established_ = false;
    Error reason_;
};

} // namespace entangle::udp
