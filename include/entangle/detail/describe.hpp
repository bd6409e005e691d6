#pragma once

// Turns a field's C++ type into plain data. Not part of the API.

#include <entangle/detail/containers.hpp>
#include <entangle/fields.hpp>

#include <entt/core/type_info.hpp>
#include <entt/entity/entity.hpp>

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace entangle::detail {

enum class Shape : std::uint8_t {
    boolean,
    integer,
    real,
    reference,
    text,
    list,
    optional,
    array,
    vector,
    rotation,
    structure,
    set,
    map,
    variant
};

struct Member {
    std::string name{};
    Shape shape{};
    std::size_t offset = 0;
    std::size_t bytes = 0;
    bool is_signed = false;
    std::size_t count = 0;
    std::size_t stride = 0;
    const ContainerAccess* container = nullptr;
    entt::id_type type = 0;
    std::string_view type_name{};
    std::vector<Member> children{};
    const KeyedAccess* keyed = nullptr;
};

template <typename Whole, typename Part>
std::size_t offset_in(const Whole& whole, const Part& part) {
    return static_cast<std::size_t>(reinterpret_cast<const char*>(std::addressof(part)) -
                                    reinterpret_cast<const char*>(std::addressof(whole)));
}

/// Whether `describe` compiles for the type.
template <typename T>
inline constexpr bool is_describable =
    std::is_same_v<T, std::remove_cv_t<T>> && std::is_default_constructible_v<T> &&
    (std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, float> ||
     std::is_same_v<T, double> || std::is_class_v<T>);
template <typename T, std::size_t Count>
inline constexpr bool is_describable<T[Count]> = is_describable<T>;
template <typename T, std::size_t Count>
inline constexpr bool is_describable<std::array<T, Count>> = is_describable<T>;
template <typename T>
inline constexpr bool is_describable<std::optional<T>> = is_describable<T>;
template <typename T>
inline constexpr bool is_describable<std::vector<T>> =
    is_describable<T> && !std::is_same_v<T, bool>;

template <typename T>
Member describe();

template <typename Element>
Member describe_sequence(Shape shape, const ContainerAccess* access, std::size_t count = 0) {
    return {.shape = shape,
            .count = count,
            .stride = sizeof(Element),
            .container = access,
            .children = {describe<Element>()}};
}

template <typename T>
Member describe_adapted() {
    Member member{.shape = Shape::vector};
    if constexpr (requires { requires Adapter<T>::is_rotation; }) {
        member.shape = Shape::rotation;
    }
    T sample{};
    const auto add = [&]<typename Part>(Part& part) {
        member.children.push_back(describe<Part>());
        member.children.back().offset = offset_in(sample, part);
    };
    std::apply([&](auto&... parts) { (add(parts), ...); }, Adapter<T>::parts(sample));
    return member;
}

/// Adds the shape of a map, set or variant. A game may instead register one as a structure, and
/// then it may hold anything.
template <typename T, typename... Parts>
void set_parts([[maybe_unused]] Member& member, [[maybe_unused]] Shape shape) {
    if constexpr (std::is_default_constructible_v<T> && (is_describable<Parts> && ...)) {
        member.shape = shape;
        member.children = {describe<Parts>()...};
        if constexpr (requires { typename T::key_type; }) {
            member.keyed = &keyed_access<T>;
        } else {
            member.container = &variant_access<T>;
        }
    }
}

template <typename T>
void describe_parts(Member& /*member*/, const T* /*tag*/) {}

inline void describe_parts(Member& member, const std::monostate* /*tag*/) {
    member.shape = Shape::vector;
}

template <typename Key, typename Value, typename... Rest>
void describe_parts(Member& member, const std::map<Key, Value, Rest...>* /*tag*/) {
    set_parts<std::map<Key, Value, Rest...>, Key, Value>(member, Shape::map);
}

template <typename Key, typename Value, typename... Rest>
void describe_parts(Member& member, const std::unordered_map<Key, Value, Rest...>* /*tag*/) {
    set_parts<std::unordered_map<Key, Value, Rest...>, Key, Value>(member, Shape::map);
}

template <typename Key, typename... Rest>
void describe_parts(Member& member, const std::set<Key, Rest...>* /*tag*/) {
    set_parts<std::set<Key, Rest...>, Key>(member, Shape::set);
}

template <typename Key, typename... Rest>
void describe_parts(Member& member, const std::unordered_set<Key, Rest...>* /*tag*/) {
    set_parts<std::unordered_set<Key, Rest...>, Key>(member, Shape::set);
}

template <typename... Alternatives>
void describe_parts(Member& member, const std::variant<Alternatives...>* /*tag*/) {
    set_parts<std::variant<Alternatives...>, Alternatives...>(member, Shape::variant);
}

template <typename T>
Member describe_class([[maybe_unused]] const T* tag) {
    if constexpr (requires(T& value) { Adapter<T>::parts(value); }) {
        return describe_adapted<T>();
    } else {
        Member member{.shape = Shape::structure,
                      .type = entt::type_hash<T>::value(),
                      .type_name = entt::type_name<T>::value()};
        describe_parts(member, tag);
        return member;
    }
}

inline Member describe_class(const std::string* /*tag*/) {
    return {.shape = Shape::text};
}

template <typename Element>
Member describe_class(const std::vector<Element>* /*tag*/) {
    static_assert(!std::is_same_v<Element, bool>, "use std::vector<std::uint8_t> with range(0, 1)");
    return describe_sequence<Element>(Shape::list, &list_access<std::vector<Element>>);
}

template <typename Element>
Member describe_class(const std::optional<Element>* /*tag*/) {
    return describe_sequence<Element>(Shape::optional, &optional_access<std::optional<Element>>);
}

template <typename Element, std::size_t Count>
Member describe_class(const std::array<Element, Count>* /*tag*/) {
    return describe_sequence<Element>(Shape::array, nullptr, Count);
}

template <typename T>
Member describe() {
    if constexpr (std::is_same_v<T, entt::entity>) {
        return {.shape = Shape::reference};
    } else if constexpr (std::is_same_v<T, bool>) {
        return {.shape = Shape::boolean, .bytes = 1};
    } else if constexpr (std::is_enum_v<T>) {
        return describe<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        // Plain char is signed on some platforms only.
        return {.shape = Shape::integer,
                .bytes = sizeof(T),
                .is_signed = std::is_signed_v<T> && !std::is_same_v<T, char>};
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
        return {.shape = Shape::real, .bytes = sizeof(T)};
    } else if constexpr (std::is_array_v<T>) {
        return describe_sequence<std::remove_extent_t<T>>(Shape::array, nullptr, std::extent_v<T>);
    } else {
        static_assert(std::is_class_v<T>, "a field of this type cannot be sent");
        return describe_class(static_cast<const T*>(nullptr));
    }
}

} // namespace entangle::detail
