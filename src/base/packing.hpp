#pragma once

// Bytes for small structs that are sent rarely. A struct lists its members once, for both ways:
//
//     auto fields() { return std::tie(tick, name); }

#include "base/numbers.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <tuple>
#include <variant>

namespace entangle::base {

template <typename T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept ByteString = std::same_as<T, std::string> || std::same_as<T, Buffer>;
template <typename T>
concept Variant = requires { std::variant_size<T>::value; };
template <typename T>
concept Tuple = requires { std::tuple_size<T>::value; };

template <typename T>
void pack(Buffer& out, const T& value) {
    if constexpr (Whole<T>) {
        put_number(out, static_cast<std::uint64_t>(value));
    } else if constexpr (std::same_as<T, float>) {
        put_number(out, std::bit_cast<std::uint32_t>(value));
    } else if constexpr (std::same_as<T, Duration>) {
        pack(out, value.count());
    } else if constexpr (ByteString<T>) {
        put_bytes(out, std::as_bytes(std::span{value}));
    } else if constexpr (Variant<T>) {
        put_number(out, value.index());
        std::visit([&](const auto& held) { pack(out, held); }, value);
    } else if constexpr (Tuple<T>) {
        std::apply([&](const auto&... members) { (pack(out, members), ...); }, value);
    } else if constexpr (std::ranges::range<T>) {
        put_number(out, value.size());
        for (const auto& element : value) {
            pack(out, element);
        }
    } else if constexpr (requires { value.epoch; }) {
        pack(out, std::tie(value.id, value.epoch));
    } else if constexpr (!std::is_empty_v<T>) {
        pack(out, const_cast<T&>(value).fields());
    }
}

template <typename T>
void unpack(NumberReader& in, T&& target);

template <std::size_t Index = 0, Variant T>
void unpack_alternative(NumberReader& in, std::size_t index, T& value) {
    if constexpr (Index < std::variant_size_v<T>) {
        index == Index ? unpack(in, value.template emplace<Index>())
                       : unpack_alternative<Index + 1>(in, index, value);
    }
}

template <typename T>
void unpack_elements(NumberReader& in, T& all) {
    std::size_t left = in.size(in.remaining());
    if constexpr (requires { all.reserve(left); }) {
        // A count is only a claim, until its elements have been read.
        all.reserve(std::min<std::size_t>(left, 1024));
    }
    for (; left > 0 && !in.failed(); --left) {
        if constexpr (requires { typename T::mapped_type; }) {
            typename T::key_type key{};
            unpack(in, key);
            unpack(in, all[key]);
        } else {
            typename T::value_type element{};
            unpack(in, element);
            all.insert(all.end(), std::move(element));
        }
    }
}

/// Fills in an empty value, or fails the reader.
template <typename Reference>
void unpack(NumberReader& in, Reference&& target) {
    using T = std::remove_cvref_t<Reference>;
    if constexpr (Whole<T>) {
        constexpr std::uint64_t all = ~std::uint64_t{0} >> (64 - 8 * sizeof(T));
        target = static_cast<T>(in.number(std::same_as<T, bool> ? 1 : all));
    } else if constexpr (std::same_as<T, float>) {
        target = std::bit_cast<float>(in.uint32());
    } else if constexpr (std::same_as<T, Duration>) {
        target = Duration{static_cast<Duration::rep>(in.number(std::uint64_t{1} << 62U))};
    } else if constexpr (ByteString<T>) {
        const Bytes bytes = in.bytes();
        target.resize(bytes.size());
        std::ranges::copy(bytes, std::as_writable_bytes(std::span{target}).begin());
    } else if constexpr (Variant<T>) {
        unpack_alternative(in, in.size(std::variant_size_v<T> - 1), target);
    } else if constexpr (Tuple<T>) {
        std::apply([&](auto&... members) { (unpack(in, members), ...); }, target);
    } else if constexpr (std::ranges::range<T>) {
        unpack_elements(in, target);
    } else if constexpr (requires { target.epoch; }) {
        unpack(in, std::tie(target.id, target.epoch));
    } else if constexpr (!std::is_empty_v<T>) {
        unpack(in, target.fields());
    }
}

template <typename T>
[[nodiscard]] Buffer packed(const T& value) {
    Buffer out;
    pack(out, value);
    return out;
}

/// Nothing unless the bytes are exactly one such value.
template <typename T>
[[nodiscard]] std::optional<T> unpacked(Bytes bytes) {
    NumberReader in{bytes};
    T value{};
    unpack(in, value);
    return in.failed() || in.remaining() > 0 ? std::nullopt : std::optional{std::move(value)};
}

} // namespace entangle::base
