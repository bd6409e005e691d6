#pragma once

// The operations that let the library handle a game's types without templates. Not part of the API.

#include <entangle/components.hpp>

#include <entt/entity/registry.hpp>

#include <memory>
#include <string_view>

static_assert(ENTT_VERSION_MAJOR * 100 + ENTT_VERSION_MINOR >= 313,
              "Entangle needs EnTT 3.13 or later, and not " ENTT_VERSION);
#ifdef ENTANGLE_PACKAGED_ENTT
static_assert(ENTT_VERSION_MAJOR * 100 + ENTT_VERSION_MINOR == ENTANGLE_PACKAGED_ENTT,
              "Entangle's package is for another minor version of EnTT than " ENTT_VERSION);
#endif

namespace entangle::detail {

/// What the library can keep in a registry or a history.
template <typename T>
concept Plain = std::is_default_constructible_v<T> && std::is_copy_constructible_v<T> &&
                std::is_copy_assignable_v<T>;

/// A value of a registered type, borrowed for one call.
struct AnyValue {
    entt::id_type type = 0;
    std::string_view type_name;
    const void* data = nullptr;

    template <typename T>
    static AnyValue of(const T& value) {
        return {entt::type_hash<T>::value(), entt::type_name<T>::value(), std::addressof(value)};
    }
};

/// Hears a storage's signals.
class StorageWatcher {
public:
    virtual void added_or_removed(entt::entity entity) = 0;
    virtual void patched(entt::entity entity) = 0;

protected:
    ~StorageWatcher() = default;
};

// An operation is given its own table as a context, unless it has a storage to go by. A type that
// is described at run time can then derive from the table, and keep its description there.

struct ValueAccess {
    entt::id_type type;
    std::string_view type_name;
    std::size_t size;
    bool trivially_copyable;
    bool empty;
    std::shared_ptr<void> (*do_make_array)(const ValueAccess& context, std::size_t count);
    void (*do_assign)(const ValueAccess& context, void* to, const void* from);

    [[nodiscard]] std::shared_ptr<void> make_array(std::size_t count) const {
        return do_make_array(*this, count);
    }
    void assign(void* to, const void* from) const { do_assign(*this, to, from); }
};

struct StorageAccess {
    /// Elements in a page; 0 for a tag, which has none.
    std::size_t page_size;
    entt::sparse_set& (*do_storage)(const StorageAccess& context, entt::registry& registry);
    void* (*page)(entt::sparse_set& storage, std::size_t number);
    void (*do_watch)(const StorageAccess& context, entt::registry& registry,
                     StorageWatcher& watcher, bool connect);
    /// False if any of the storage's three signals has no listener.
    bool (*is_watched)(entt::sparse_set& storage);
    /// Raises `on_update`.
    void (*patch)(entt::sparse_set& storage, entt::entity entity);

    entt::sparse_set& storage(entt::registry& registry) const {
        return do_storage(*this, registry);
    }
    void watch(entt::registry& registry, StorageWatcher& watcher, bool connect) const {
        do_watch(*this, registry, watcher, connect);
    }
};

using StorageGetter = entt::sparse_set& (*)(entt::registry&);

template <typename T>
entt::sparse_set& storage_of(entt::registry& registry) {
    return registry.storage<T>();
}

template <typename T>
inline constexpr ValueAccess value_access{
    entt::type_hash<T>::value(),
    entt::type_name<T>::value(),
    sizeof(T),
    std::is_trivially_copyable_v<T>,
    std::is_empty_v<T>,
    [](const ValueAccess&, std::size_t count) -> std::shared_ptr<void> {
        return {new T[count]{}, [](void* array) { delete[] static_cast<T*>(array); }};
    },
    [](const ValueAccess&, void* to, const void* from) {
        *static_cast<T*>(to) = *static_cast<const T*>(from);
    }};

template <typename T>
void* page_of([[maybe_unused]] entt::sparse_set& storage, [[maybe_unused]] std::size_t number) {
    if constexpr (entt::component_traits<T>::page_size == 0) {
        return nullptr;
    } else {
        return static_cast<entt::storage_for_t<T>&>(storage).raw()[number];
    }
}

template <typename T>
void watch_storage(const StorageAccess& /*context*/, entt::registry& registry,
                   StorageWatcher& watcher, bool connect) {
    if (connect) {
        registry.on_construct<T>().template connect<&StorageWatcher::added_or_removed>(watcher);
        registry.on_destroy<T>().template connect<&StorageWatcher::added_or_removed>(watcher);
        registry.on_update<T>().template connect<&StorageWatcher::patched>(watcher);
    } else {
        registry.on_construct<T>().disconnect(&watcher);
        registry.on_destroy<T>().disconnect(&watcher);
        registry.on_update<T>().disconnect(&watcher);
    }
}

template <typename T>
bool is_watched(entt::sparse_set& erased) {
    auto& storage = static_cast<entt::storage_for_t<T>&>(erased);
    return !storage.on_construct().empty() && !storage.on_destroy().empty() &&
           !storage.on_update().empty();
}

template <typename T>
void patch_in(entt::sparse_set& storage, entt::entity entity) {
    static_cast<entt::storage_for_t<T>&>(storage).patch(entity);
}

template <typename T>
inline constexpr StorageAccess storage_access{
    entt::component_traits<T>::page_size,
    [](const StorageAccess&, entt::registry& registry) -> entt::sparse_set& {
        return registry.storage<T>();
    },
    &page_of<T>,
    &watch_storage<T>,
    &is_watched<T>,
    &patch_in<T>};

} // namespace entangle::detail
