#pragma once

// Turns a field's C++ type into plain data. Not part of the API.

#include <entangle/fields.hpp>

#include <entt/core/type_info.hpp>
#include <entt/entity/entity.hpp>

#include <array>
#include <memory>
#include <string>
#include <string_view>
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
    structure
};

/// Reaches into a `std::vector` or `std::optional`. Elements lie `Member::stride` apart.
struct ContainerAccess {
    std::size_t (*size)(const void* container);
    const void* (*data)(const void* container);
    void* (*resize)(void* container, std::size_t size);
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
};

template <typename Whole, typename Part>
std::size_t offset_in(const Whole& whole, const Part& part) {
    return static_cast<std::size_t>(reinterpret_cast<const char*>(std::addressof(part)) -
                                    reinterpret_cast<const char*>(std::addressof(whole)));
}

template <typename T>
inline constexpr ContainerAccess list_access{
    [](const void* list) { return static_cast<const T*>(list)->size(); },
    [](const void* list) -> const void* { return static_cast<const T*>(list)->data(); },
    [](void* list, std::size_t size) -> void* {
        static_cast<T*>(list)->resize(size);
        return static_cast<T*>(list)->data();
    }};

template <typename T>
inline constexpr ContainerAccess optional_access{
    [](const void* held) -> std::size_t { return static_cast<const T*>(held)->has_value(); },
    [](const void* held) -> const void* { return std::addressof(**static_cast<const T*>(held)); },
    [](void* held, std::size_t size) -> void* {
        T& optional = *static_cast<T*>(held);
        if (size == 0) {
            optional.reset();
            return nullptr;
        }
        return std::addressof(optional ? *optional : optional.emplace());
    }};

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

template <typename T>
Member describe_class(const T* /*tag*/) {
    if constexpr (requires(T& value) { Adapter<T>::parts(value); }) {
        return describe_adapted<T>();
    } else {
        return {.shape = Shape::structure,
                .type = entt::type_hash<T>::value(),
                .type_name = entt::type_name<T>::value()};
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
