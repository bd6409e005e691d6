#pragma once

#include "inspector/reports.hpp"

#include <map>

namespace entangle::inspector {

/// Samples of traffic, added up.
struct Spending {
    enum class Kind : std::uint8_t { field, message, overhead };

    /// Its texts are valid UTF-8.
    struct Key {
        Kind kind{};
        std::string archetype;
        std::string component;
        std::string name;

        auto operator<=>(const Key&) const = default;
    };

    void add(const Sample& sample);

    std::map<Key, std::uint64_t> bits;
    /// For how long a client was measured, over all of them.
    Duration span{};
};

[[nodiscard]] std::string_view to_string(Spending::Kind kind);

} // namespace entangle::inspector
