#pragma once

// What the options of a field come to. Not part of the API.

#include <entangle/detail/forward.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace entangle::detail {

/// Integer bounds keep all 64 bits, signed or not.
struct Bound {
    double real = 0;
    std::uint64_t integer = 0;
};

struct FieldChoices {
    std::optional<float> precision{};
    std::optional<Bound> min{};
    std::optional<Bound> max{};
    std::optional<unsigned> angle_bits{};
    std::optional<unsigned> rotation_bits{};
    std::optional<std::size_t> max_length{};
    std::optional<std::size_t> max_size{};
    // From `predicted_at`.
    std::optional<float> fine_precision{};
    std::optional<unsigned> fine_angle_bits{};
    std::optional<unsigned> fine_rotation_bits{};
    bool has_fine = false;
    std::optional<float> tolerance{};
    // From `wraps`.
    std::optional<double> wrap_low{};
    std::optional<double> wrap_high{};
    bool is_discrete = false;
};

template <typename Number>
constexpr Bound bound_of(Number number) {
    if constexpr (std::is_enum_v<Number>) {
        return bound_of(static_cast<std::underlying_type_t<Number>>(number));
    } else if constexpr (std::is_integral_v<Number>) {
        return {static_cast<double>(number), static_cast<std::uint64_t>(number)};
    } else {
        const auto real = static_cast<double>(number);
        const bool fits = real > -9e18 && real < 9e18;
        return {real, static_cast<std::uint64_t>(fits ? static_cast<std::int64_t>(real) : 0)};
    }
}

} // namespace entangle::detail
