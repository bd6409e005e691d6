#pragma once

#include <entangle/transport.hpp>

#include <array>
#include <memory>

namespace entangle::udp {

/// Calls one of OpenSSL's free functions, as a `unique_ptr` deleter.
template <auto Free>
struct Freer {
    void operator()(auto* object) const { Free(object); }
};

/// An OpenSSL object and the function that frees it.
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

using Digest = std::array<std::byte, 32>;

/// `what`, followed by the first reason in OpenSSL's error queue, which is left empty.
/// A refusal by the system is always an `io_failure`.
Error openssl_error(Cause cause, const std::string& what);

Result<> fill_random(std::span<std::byte> bytes);
Result<Digest> hmac_sha256(Bytes key, Bytes message);
/// Compares in constant time, so that timing tells nothing of where the secrets differ.
bool same_secret(Bytes left, Bytes right);
std::string to_hex(Bytes bytes);

inline const unsigned char* as_uchars(Bytes bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* as_writable_uchars(std::span<std::byte> bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

} // namespace entangle::udp
