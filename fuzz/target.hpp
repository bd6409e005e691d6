#pragma once

#include <entangle/transport.hpp>

#include <map>
#include <string_view>
#include <vector>

namespace fuzz {

using entangle::Bytes;
using Input = std::vector<std::byte>;

/// Something to feed bytes to. Each file in `targets/` defines one with `add_target`.
struct Target {
    /// Crashes or throws on a finding. Returns whether the whole input was valid, as every seed
    /// must be.
    bool (*run)(Bytes input) = nullptr;
    /// Makes valid inputs with the present library.
    std::vector<Input> (*seeds)() = nullptr;
};

inline std::map<std::string_view, Target>& targets() {
    static std::map<std::string_view, Target> all;
    return all;
}

inline bool add_target(std::string_view name, Target target) {
    return targets().emplace(name, target).second;
}

/// Removes the first byte, and returns it; 0 if there is none.
inline unsigned take_byte(Bytes& input) {
    if (input.empty()) {
        return 0;
    }
    const auto first = std::to_integer<unsigned>(input.front());
    input = input.subspan(1);
    return first;
}

} // namespace fuzz
