#pragma once

#include <entangle/ids.hpp>
#include <entangle/result.hpp>

#include <fmt/format.h>

#include <map>
#include <stdexcept>
#include <string_view>

namespace sim {

/// What a failure is reported under. docs/testing.md says how each is checked.
namespace promise {
inline constexpr std::string_view calls = "Calls";
inline constexpr std::string_view state = "State";
inline constexpr std::string_view events = "Events";
inline constexpr std::string_view secrecy = "Secrecy";
inline constexpr std::string_view messages = "Messages";
inline constexpr std::string_view fresh_messages = "Fresh messages";
inline constexpr std::string_view last_words = "Last words";
inline constexpr std::string_view inputs = "Inputs";
inline constexpr std::string_view presses = "Presses";
inline constexpr std::string_view spawns = "Predicted spawns";
inline constexpr std::string_view prediction = "Prediction";
inline constexpr std::string_view timeline = "Timeline";
inline constexpr std::string_view last_state = "Last state";
inline constexpr std::string_view rewind = "Lag compensation";
inline constexpr std::string_view accounts = "Accounts";
inline constexpr std::string_view limits = "Limits";
inline constexpr std::string_view full_rate = "Full rate";
inline constexpr std::string_view sessions = "Sessions";
inline constexpr std::string_view convergence = "Convergence";
inline constexpr std::string_view hostile_peers = "Hostile peers";
inline constexpr std::string_view authority = "One authority";
inline constexpr std::string_view memory = "Memory";
} // namespace promise

/// A promise of the library that a run saw broken.
struct Violation : std::runtime_error {
    Violation(std::string_view broken, const std::string& how)
        : std::runtime_error{std::string{broken} + ": " + how}, promise{broken} {}

    /// The text without the promise's name.
    [[nodiscard]] std::string_view how() const { return what() + promise.size() + 2; }

    std::string_view promise;
};

template <typename... Arguments>
[[noreturn]] void fail(std::string_view promise, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
    throw Violation{promise, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// Fails the run if a call that should have succeeded did not.
template <typename Value>
void require(const entangle::Result<Value>& result, std::string_view call) {
    if (!result) {
        fail(promise::calls, "{} failed: {}", call, result.error().message);
    }
}

/// How often each thing happened, to show that the checks had something to check.
using Tally = std::map<std::string_view, std::uint64_t>;

template <typename Enum>
auto number(Enum value) {
    return static_cast<std::underlying_type_t<Enum>>(value);
}

inline std::string name(entangle::NetRef ref) {
    return ref ? fmt::format("{}/{}", number(ref.id), number(ref.epoch)) : "null";
}

} // namespace sim
