#include "addons/mesh/signer.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <random>

namespace entangle::mesh {
namespace {

void require_hmac(bool is_done) {
    if (!is_done) {
        Result<>{Error{Cause::io_failure, "OpenSSL cannot compute an HMAC"}}.value();
    }
}

} // namespace

Signer::Signer(const std::string& secret) {
    const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac{
        EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free};
    require_hmac(hmac != nullptr);
    const std::shared_ptr<EVP_MAC_CTX> keyed{EVP_MAC_CTX_new(hmac.get()), EVP_MAC_CTX_free};
    std::string digest = "SHA256";
    const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                OSSL_PARAM_construct_end()};
    require_hmac(keyed != nullptr &&
                 EVP_MAC_init(keyed.get(), reinterpret_cast<const unsigned char*>(secret.c_str()),
                              secret.size(), parameters.data()) == 1);
    keyed_ = keyed;
}

Buffer Signer::sign(Bytes bytes) const {
    const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> copy{
        EVP_MAC_CTX_dup(keyed_.get()), EVP_MAC_CTX_free};
    Buffer signature(signature_bytes);
    std::size_t written = 0;
    require_hmac(copy != nullptr &&
                 EVP_MAC_update(copy.get(), reinterpret_cast<const unsigned char*>(bytes.data()),
                                bytes.size()) == 1 &&
                 EVP_MAC_final(copy.get(), reinterpret_cast<unsigned char*>(signature.data()),
                               &written, signature.size()) == 1);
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
