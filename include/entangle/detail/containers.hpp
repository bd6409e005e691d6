#pragma once

// The operations that reach into the standard containers. Not part of the API.

#include <entt/entity/entity.hpp>

#include <functional>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

namespace entangle::detail {

/// Reaches into a `std::vector` or `std::optional`, whose elements lie `Member::stride` apart. For
/// a `std::variant` the size is the index of its alternative.
struct ContainerAccess {
    std::size_t (*do_size)(const ContainerAccess& context, const void* container);
    const void* (*do_data)(const ContainerAccess& context, const void* container);
    void* (*do_resize)(const ContainerAccess& context, void* container, std::size_t size);

    std::size_t size(const void* container) const { return do_size(*this, container); }
    const void* data(const void* container) const { return do_data(*this, container); }
    void* resize(void* container, std::size_t count) const {
        return do_resize(*this, container, count);
    }
};

template <typename T>
inline constexpr ContainerAccess list_access{
    [](const ContainerAccess&, const void* list) { return static_cast<const T*>(list)->size(); },
    [](const ContainerAccess&, const void* list) -> const void* {
        return static_cast<const T*>(list)->data();
    },
    [](const ContainerAccess&, void* list, std::size_t size) -> void* {
        static_cast<T*>(list)->resize(size);
        return static_cast<T*>(list)->data();
    }};

template <typename T>
inline constexpr ContainerAccess optional_access{
    [](const ContainerAccess&, const void* held) -> std::size_t {
        return static_cast<const T*>(held)->has_value();
    },
    [](const ContainerAccess&, const void* held) -> const void* {
        return std::addressof(**static_cast<const T*>(held));
    },
    [](const ContainerAccess&, void* held, std::size_t size) -> void* {
        T& optional = *static_cast<T*>(held);
        if (size == 0) {
            optional.reset();
            return nullptr;
        }
        return std::addressof(optional ? *optional : optional.emplace());
    }};

/// A variant that an exception has emptied reads as a default one.
template <typename T>
const T& variant_or_default(const void* held) {
    if (const T& variant = *static_cast<const T*>(held); !variant.valueless_by_exception()) {
        return variant;
    }
    static const T blank{};
    return blank;
}

template <typename T, std::size_t Index = 0>
void* select_alternative(void* held, std::size_t index) {
    if constexpr (Index + 1 < std::variant_size_v<T>) {
        if (index != Index) {
            return select_alternative<T, Index + 1>(held, index);
        }
    }
    T& variant = *static_cast<T*>(held);
    auto* alternative = std::get_if<Index>(&variant);
    return alternative != nullptr ? alternative : std::addressof(variant.template emplace<Index>());
}

template <typename T>
inline constexpr ContainerAccess variant_access{
    [](const ContainerAccess&, const void* held) { return variant_or_default<T>(held).index(); },
    [](const ContainerAccess&, const void* held) {
        return std::visit([](const auto& each) -> const void* { return std::addressof(each); },
                          variant_or_default<T>(held));
    },
    [](const ContainerAccess&, void* held, std::size_t index) {
        return select_alternative<T>(held, index);
    }};

/// Supplies the entries of a map or set in turn.
class EntrySource {
public:
    /// Returns false if the entry is to be left out.
    virtual bool read_key(void* key) = 0;
    /// `value` is null for a set, and for an entry that is left out.
    virtual void read_value(void* value) = 0;

protected:
    ~EntrySource() = default;
};

/// Reaches into a map or a set. A set's values are null.
struct KeyedAccess {
    using Visit = std::function<void(const void* key, const void* value)>;
    using Rename = std::function<void(entt::entity& key)>;

    std::size_t container_bytes;
    std::size_t key_bytes;
    std::size_t value_bytes;
    void (*do_each)(const KeyedAccess& context, const void* container, const Visit& visit);
    /// An entry whose key stays keeps its address, and the members that are not sent.
    void (*do_assign)(const KeyedAccess& context, void* container, std::size_t count,
                      EntrySource& source);
    /// Lets keys that are entities be changed, and drops the entries whose keys become null.
    void (*do_rename)(const KeyedAccess& context, void* container, const Rename& change);

    void each(const void* container, const Visit& visit) const { do_each(*this, container, visit); }
    void assign(void* container, std::size_t count, EntrySource& source) const {
        do_assign(*this, container, count, source);
    }
    void rename(void* container, const Rename& change) const {
        do_rename(*this, container, change);
    }
};

template <typename T>
concept Mapping = requires { typename T::mapped_type; };

template <typename T>
const auto& key_in(const typename T::value_type& entry) {
    if constexpr (Mapping<T>) {
        return entry.first;
    } else {
        return entry;
    }
}

template <typename T>
void each_entry(const KeyedAccess& /*context*/, const void* container,
                const KeyedAccess::Visit& visit) {
    for (const auto& entry : *static_cast<const T*>(container)) {
        if constexpr (Mapping<T>) {
            visit(std::addressof(entry.first), std::addressof(entry.second));
        } else {
            visit(std::addressof(entry), nullptr);
        }
    }
}

template <typename T>
void assign_entries(const KeyedAccess& /*context*/, void* container, std::size_t count,
                    EntrySource& source) {
    T& entries = *static_cast<T*>(container);
    T old = std::move(entries);
    entries.clear(); // NOLINT(bugprone-use-after-move): this makes it usable again.
    for (typename T::key_type key{}; count > 0; --count) {
        void* value = nullptr;
        if (source.read_key(std::addressof(key))) {
            entries.insert(entries.end(), old.extract(key));
            if constexpr (Mapping<T>) {
                value = std::addressof(entries[key]);
            } else {
                entries.insert(key);
            }
        }
        source.read_value(value);
    }
}

template <typename T>
void rename_keys(const KeyedAccess& /*context*/, [[maybe_unused]] void* container,
                 [[maybe_unused]] const KeyedAccess::Rename& change) {
    if constexpr (std::is_same_v<typename T::key_type, entt::entity>) {
        T& entries = *static_cast<T*>(container);
        std::vector<std::pair<entt::entity, entt::entity>> renamed;
        for (const auto& entry : entries) {
            entt::entity key = key_in<T>(entry);
            if (change(key); key != key_in<T>(entry)) {
                renamed.emplace_back(key_in<T>(entry), key);
            }
        }
        for (const auto& [from, to] : renamed) {
            auto node = entries.extract(from);
            if constexpr (Mapping<T>) {
                node.key() = to;
            } else {
                node.value() = to;
            }
            if (to != entt::null) {
                entries.insert(std::move(node));
            }
        }
    }
}

template <typename T>
constexpr std::size_t mapped_bytes() {
    if constexpr (Mapping<T>) {
        return sizeof(typename T::mapped_type);
    } else {
        return 0;
    }
}

template <typename T>
inline constexpr KeyedAccess keyed_access{sizeof(T),          sizeof(typename T::key_type),
                                          mapped_bytes<T>(),  &each_entry<T>,
                                          &assign_entries<T>, &rename_keys<T>};

} // namespace entangle::detail
