#pragma once

#include "addons/mesh/records.hpp"

#include <openssl/types.h>

namespace entangle::mesh {

/// Signs with the mesh's secret. Any thread may use it.
class Signer {
public:
    static constexpr std::size_t signature_bytes = 32;

    explicit Signer(const std::string& secret);

    /// HMAC-SHA-256.
    [[nodiscard]] Buffer sign(Bytes bytes) const;
    [[nodiscard]] bool verifies(Bytes bytes, Bytes signature) const;

    /// The stored form of a record: the format's version, the record, and their signature.
    template <typename Record>
    [[nodiscard]] Buffer seal(const Record& record) const {
        Buffer out = base::packed(std::tie(format_version, record));
        const Buffer signature = sign(out);
        out.insert(out.end(), signature.begin(), signature.end());
        return out;
    }

    template <typename Record>
    [[nodiscard]] Result<Record> unseal(Bytes bytes) const {
        const Result<Bytes> content = content_of(bytes);
        if (!content) {
            return content.error();
        }
        std::optional<Record> record = base::unpacked<Record>(*content);
        return record ? Result<Record>{*std::move(record)}
                      : Error{Cause::bad_data, "it is damaged"};
    }

private:
    [[nodiscard]] Result<Bytes> content_of(Bytes sealed) const;

    /// Each signature starts from a copy, which is several times as quick as setting the key.
    std::shared_ptr<const EVP_MAC_CTX> keyed_;
};

/// Unpredictable.
[[nodiscard]] std::uint64_t random_number();

} // namespace entangle::mesh
