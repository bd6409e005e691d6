#pragma once

#include <entangle/ids.hpp>
#include <entangle/result.hpp>

#include <fmt/format.h>

#include <map>
#include <stdexcept>
#include <string_view>

namespace sim {

/// A promise of the library that a run saw broken.
struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Violation{fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// Fails the run if a call that should have succeeded did not.
template <typename Value>
void require(const entangle::Result<Value>& result, std::string_view call) {
    if (!result) {
        fail("{} failed: {}", call, result.error().message);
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
