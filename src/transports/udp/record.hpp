#pragma once

#include <entangle/transport.hpp>

#include <array>
#include <optional>

namespace entangle::udp {

/// What a DTLS 1.2 record under AES-GCM adds: a header, a nonce and a tag.
inline constexpr std::size_t record_header_size = 13;
inline constexpr std::size_t record_overhead = record_header_size + 8 + 16;

enum class RecordType : std::uint8_t { change_cipher = 20, alert, handshake, data };

/// The alerts with which a server turns a client away. TLS has none for a full server.
enum class Refusal : std::uint8_t { address_full = 49, server_full = 90 };

/// Tells one attempt to connect from another.
using ClientRandom = std::array<std::byte, 32>;

/// A hash of a hello's address and random and of the server's salt, but not of the time. It tells
/// the cookie for another hello, or of another server, from one that is only renewed.
using CookieMark = std::array<std::byte, 4>;

/// One DTLS record, which points into its datagram.
struct Record {
    /// The header and the body.
    Bytes bytes;
    RecordType type{};
    bool encrypted = false;

    /// Present if the record starts a ClientHello.
    [[nodiscard]] std::optional<ClientRandom> client_random() const;
    /// Present if the record is a HelloVerifyRequest, which holds a cookie.
    [[nodiscard]] std::optional<CookieMark> challenge() const;
};

/// The records of a datagram; none unless all are well formed.
///
/// OpenSSL gets only checked records, singly. Some of its releases end a connection at an encrypted
/// record too short for its tag, and read the body of a record of another version as further
/// records.
class Records {
public:
    explicit Records(Bytes datagram);

    [[nodiscard]] const Record* begin() const { return records_.data(); }
    [[nodiscard]] const Record* end() const { return records_.data() + count_; }
    [[nodiscard]] bool empty() const { return count_ == 0; }

private:
    std::array<Record, 8> records_;
    std::size_t count_ = 0;
};

/// A fatal alert in answer to `hello`, made without any state.
std::array<std::byte, record_header_size + 2> refusal_alert(const Record& hello, Refusal refusal);

} // namespace entangle::udp
