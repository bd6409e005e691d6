#pragma once

#include "addons/inspector/reports.hpp"

#include <map>

namespace entangle::inspector {

/// Samples of traffic, added up by field, message and kind of overhead.
struct TrafficTotals {
    enum class Kind : std::uint8_t { field, message, overhead };

    /// What the bits were spent on. The texts are valid UTF-8.
    struct Key {
        Kind kind{};
        std::string archetype;
        std::string component;
        std::string name;

        auto operator<=>(const Key&) const = default;
    };

    void add(const Sample& sample);

    std::map<Key, std::uint64_t> bits;
    /// The time measured, added up over the clients.
    Duration span{};
};

[[nodiscard]] std::string_view to_string(TrafficTotals::Kind kind);

} // namespace entangle::inspector
