#include "addons/mesh/signer.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <random>

namespace entangle::mesh {

Buffer Signer::sign(Bytes bytes) const {
    Buffer signature(signature_bytes);
    if (HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
             reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
             reinterpret_cast<unsigned char*>(signature.data()), nullptr) == nullptr) {
        Result<>{Error{Cause::io_failure, "OpenSSL cannot compute an HMAC"}}.value();
    }
    return signature;
}

bool Signer::verifies(Bytes bytes, Bytes signature) const {
    return signature.size() == signature_bytes &&
           CRYPTO_memcmp(sign(bytes).data(), signature.data(), signature_bytes) == 0;
}

Result<Bytes> Signer::content_of(Bytes sealed) const {
    const Bytes content = sealed.first(sealed.size() - std::min(sealed.size(), signature_bytes));
    base::NumberReader in{content};
    const std::uint64_t version = in.number();
    if (!verifies(content, sealed.subspan(content.size()))) {
        return Error{Cause::refused, "it is not signed with this MeshSettings::secret"};
    }
    if (version != format_version) {
        return Error{Cause::version_mismatch, "it has format version " + std::to_string(version) +
                                                  ", and this server reads " +
                                                  std::to_string(format_version)};
    }
    return content.last(in.remaining());
}

std::uint64_t random_number() {
    std::random_device entropy;
    return std::uniform_int_distribution<std::uint64_t>{1}(entropy);
}

} // namespace entangle::mesh
