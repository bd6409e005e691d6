#include "transports/udp/record.hpp"

#include "transports/udp/big_endian.hpp"
#include "transports/udp/socket.hpp"

#include <algorithm>

namespace entangle::udp {
namespace {

// The layouts are those of RFC 6347, sections 4.1 and 4.2.2.
constexpr std::size_t dtls_1_0 = 0xfeff;
constexpr std::size_t dtls_1_2 = 0xfefd;
constexpr std::size_t message_header_size = 12;
constexpr std::size_t client_hello = 1;
constexpr std::size_t hello_verify_request = 3;

std::optional<Record> first_record(Bytes bytes) {
    if (bytes.size() < record_header_size) {
        return std::nullopt;
    }
    const auto type = static_cast<RecordType>(bytes[0]);
    const std::uint64_t version = number_at(bytes, 1, 2);
    const std::uint64_t epoch = number_at(bytes, 3, 2);
    const std::size_t size =
        record_header_size + static_cast<std::uint16_t>(number_at(bytes, 11, 2));
    const bool is_plain =
        epoch == 0 && type != RecordType::data && (version == dtls_1_2 || version == dtls_1_0);
    const bool is_encrypted = epoch == 1 && version == dtls_1_2 && size >= record_overhead;
    if (type < RecordType::change_cipher || type > RecordType::data || size > bytes.size() ||
        !(is_plain || is_encrypted)) {
        return std::nullopt;
    }
    return Record{bytes.first(size), type, is_encrypted};
}

} // namespace

std::optional<ClientRandom> Record::client_random() const {
    constexpr std::size_t random_offset = message_header_size + 2;
    const Bytes message = bytes.subspan(record_header_size);
    if (encrypted || type != RecordType::handshake ||
        message.size() < random_offset + sizeof(ClientRandom)) {
        return std::nullopt;
    }
    const std::uint64_t fragment_offset = number_at(message, 6, 3);
    if (number_at(message, 0, 1) != client_hello || fragment_offset != 0) {
        return std::nullopt;
    }
    ClientRandom random;
    std::ranges::copy(message.subspan(random_offset, random.size()), random.begin());
    return random;
}

std::optional<CookieMark> Record::challenge() const {
    // The cookie follows a version and its length.
    constexpr std::size_t cookie_offset = message_header_size + 2 + 1;
    const Bytes message = bytes.subspan(record_header_size);
    CookieMark mark;
    if (encrypted || type != RecordType::handshake ||
        message.size() < cookie_offset + mark.size() ||
        number_at(message, 0, 1) != hello_verify_request) {
        return std::nullopt;
    }
    std::ranges::copy(message.subspan(cookie_offset, mark.size()), mark.begin());
    return mark;
}

Records::Records(Bytes datagram) {
    if (datagram.size() > largest_datagram) {
        return;
    }
    while (!datagram.empty()) {
        const std::optional<Record> record = first_record(datagram);
        if (!record || count_ == records_.size()) {
            count_ = 0;
            return;
        }
        records_[count_++] = *record;
        datagram = datagram.subspan(record->bytes.size());
    }
}

std::array<std::byte, record_header_size + 2> refusal_alert(const Record& hello, Refusal refusal) {
    constexpr std::byte body_size{2};
    constexpr std::byte fatal{2};
    std::array<std::byte, record_header_size + 2> alert{};
    // The hello's version and sequence number are ones that the client will accept.
    std::ranges::copy(hello.bytes.first(11), alert.begin());
    alert[0] = static_cast<std::byte>(RecordType::alert);
    alert[12] = body_size;
    alert[13] = fatal;
    alert[14] = static_cast<std::byte>(refusal);
    return alert;
}

} // namespace entangle::udp
