#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace entangle {

/// Why a call failed or a connection ended. Later releases may add causes, at the end: the numbers
/// travel in farewells.
enum class Cause : std::uint8_t {
    none,             ///< In a blank `Error`.
    invalid_argument, ///< A setting or an argument makes no sense.
    invalid_schema,   ///< The registered types contradict each other.
    unknown_type,     ///< The archetype, message or input was never registered.
    unknown_entity,   ///< The entity is gone or not replicated.
    unknown_client,   ///< No such client is connected.
    not_permitted,    ///< This side has no authority over the entity.
    limit_exceeded,   ///< The message names the limit.
    recipe_failed,    ///< An archetype's recipe refused.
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
    moved,            ///< In a mesh: another server has taken over.
};

/// A cause for programs and a sentence for people.
struct Error {
    Cause cause{};
    std::string message;
};

namespace detail {
/// Prints the error, or that there is none, and aborts.
[[noreturn]] void abort_with(const Error* error);
} // namespace detail

/// A value, or the error that prevented it. Reading the value of a failure prints its message to
/// standard error and aborts, as does reading the error of a success.
template <typename T = void>
class [[nodiscard]] Result {
public:
    Result(T value) : value_{std::move(value)} {}
    Result(Error error) : error_{std::move(error)} {}

    explicit operator bool() const { return value_.has_value(); }

    /// For a call that must not fail.
    T& value() & { return check(), *value_; }
    const T& value() const& { return check(), *value_; }
    T value() && { return check(), *std::move(value_); }

    T& operator*() & { return value(); }
    const T& operator*() const& { return value(); }
    T operator*() && { return std::move(value()); }
    T* operator->() { return &value(); }
    const T* operator->() const { return &value(); }

    [[nodiscard]] const Error& error() const {
        if (value_) {
            detail::abort_with(nullptr);
        }
        return error_;
    }

private:
    void check() const {
        if (!value_) {
            detail::abort_with(&error_);
        }
    }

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

    /// For a call that must not fail.
    void value() const {
        if (error_) {
            detail::abort_with(&*error_);
        }
    }

    [[nodiscard]] const Error& error() const {
        if (!error_) {
            detail::abort_with(nullptr);
        }
        return *error_;
    }

private:
    std::optional<Error> error_;
};

/// Hears of a likely mistake in the game, such as a value that does not fit its field. Each is
/// reported once.
using OnWarning = std::function<void(std::string_view text)>;

/// Writes a line to standard error.
void print_warning(std::string_view text);

} // namespace entangle
