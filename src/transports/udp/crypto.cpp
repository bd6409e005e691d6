#include "transports/udp/crypto.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <system_error>

namespace entangle::udp {

Error openssl_error(Cause cause, const std::string& what) {
    const unsigned long code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) {
        return {Cause::io_failure,
                what + ": " + std::generic_category().message(ERR_GET_REASON(code))};
    }
    const char* reason = ERR_reason_error_string(code);
    return {cause, reason ? what + ": " + reason : what};
}

Result<> fill_random(std::span<std::byte> bytes) {
    if (RAND_bytes_ex(nullptr, as_writable_uchars(bytes), bytes.size(), 0) != 1) {
        return openssl_error(Cause::io_failure, "cannot get random bytes");
    }
    return {};
}

Result<Digest> hmac_sha256(Bytes key, Bytes message) {
    Digest digest;
    if (!EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                   as_uchars(message), message.size(), as_writable_uchars(digest), digest.size(),
                   nullptr)) {
        return openssl_error(Cause::io_failure, "cannot compute an HMAC");
    }
    return digest;
}

bool same_secret(Bytes left, Bytes right) {
    return left.size() == right.size() &&
           CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string to_hex(Bytes bytes) {
    std::string text(2 * bytes.size(), '0');
    OPENSSL_buf2hexstr_ex(text.data(), text.size() + 1, nullptr, as_uchars(bytes), bytes.size(),
                          '\0');
    return text;
}

} // namespace entangle::udp
