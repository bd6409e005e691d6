#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

namespace entangle {

/// Why a call failed or a connection ended. Later releases may add causes.
enum class Cause : std::uint8_t {
    invalid_argument, ///< A setting or an argument makes no sense.
    invalid_schema,   ///< The registered types contradict each other.
    unknown_type,     ///< The archetype, message or input was never registered.
    unknown_entity,   ///< The entity is gone or not replicated.
    unknown_client,   ///< No such client is connected.
    not_permitted,    ///< This side has no authority over the entity.
    limit_exceeded,   ///< The message names the limit.
    recipe_failed,    ///< An archetype's construct function refused.
    stale,            ///< A newer incarnation of the entity is known.
    bad_data,         ///< Bytes from a peer or a file are damaged or foreign.
    io_failure,       ///< The operating system refused; the message has its words.
    address_in_use,   ///< Another program listens on the port.
    unreachable,      ///< The server never answered, or its name does not resolve.
    bad_certificate,  ///< The server is not the one the client was told to trust.
    version_mismatch, ///< The other side speaks another protocol or format version.
    schema_mismatch,  ///< The message names the type and field that differ.
    server_full,      ///< The server holds as many clients as it may.
    refused,          ///< The game refused the join; the message is the game's.
    timed_out,        ///< The other side fell silent.
    kicked,           ///< The game removed the client; the message is the game's.
    closed,           ///< The client left, or the peer closed the connection.
    server_stopped,   ///< The server shut down.
};

/// A cause for programs and a sentence for people.
struct Error {
    Cause cause{};
    std::string message;
};

/// A value, or the error that prevented it. Reading the wrong one aborts.
template <typename T = void>
class [[nodiscard]] Result {
public:
    Result(T value) : value_{std::move(value)} {}
    Result(Error error) : error_{std::move(error)} {}

    explicit operator bool() const { return value_.has_value(); }

    T& operator*() & { return *operator->(); }
    const T& operator*() const& { return *operator->(); }
    T&& operator*() && { return std::move(*operator->()); }
    T* operator->() { return value_ ? &*value_ : (std::abort(), nullptr); }
    const T* operator->() const { return value_ ? &*value_ : (std::abort(), nullptr); }

    [[nodiscard]] const Error& error() const { return value_ ? (std::abort(), error_) : error_; }

private:
    std::optional<T> value_;
    Error error_;
};

/// Success, or the error that prevented it.
template <>
class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(Error error) : error_{std::move(error)} {}

    explicit operator bool() const { return !error_.has_value(); }

    [[nodiscard]] const Error& error() const {
        return *(error_ ? &*error_ : (std::abort(), nullptr));
    }

private:
    std::optional<Error> error_;
};

} // namespace entangle
