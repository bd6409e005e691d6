#pragma once

#include "schema/catalog.hpp"

namespace entangle::world {

/// Adds a copy of `value`, or a default if that is null, unless the entity has the component.
///
/// Any write to a registry may run the game's listeners, which may destroy any entity. So the
/// library adds components only through this and `detail::put`, which pass over a dead one.
inline void ensure(const entt::registry& registry, entt::sparse_set& storage, entt::entity entity,
                   const void* value = nullptr) {
    if (!storage.contains(entity) && registry.valid(entity)) {
        storage.push(entity, value);
    }
}

/// The storage of one registered type in a registry, without its C++ type.
class Column {
public:
    Column(entt::registry& registry, const schema::Type& type)
        : registry_{&registry},
          type_{&type},
          storage_{&type.storage->storage(registry)},
          size_{type.value->size},
          page_size_{type.storage->page_size},
          page_shift_{static_cast<unsigned>(std::countr_zero(page_size_))} {}

    [[nodiscard]] const schema::Type& type() const { return *type_; }
    [[nodiscard]] entt::sparse_set& storage() const { return *storage_; }
    [[nodiscard]] bool is_tag() const { return page_size_ == 0; }
    [[nodiscard]] std::size_t page_size() const { return page_size_; }
    [[nodiscard]] bool has(entt::entity entity) const { return storage_->contains(entity); }

    /// The element at a position of the packed array. The rest of its page follows it in memory.
    [[nodiscard]] std::byte* at(std::size_t position) const {
        return static_cast<std::byte*>(type_->storage->page(*storage_, position >> page_shift_)) +
               (position & (page_size_ - 1)) * size_;
    }

    /// The entity's component; null if the entity has none, or the type is a tag.
    [[nodiscard]] std::byte* find(entt::entity entity) const {
        return is_tag() || !has(entity) ? nullptr : at(storage_->index(entity));
    }

    void ensure(entt::entity entity, const void* value = nullptr) const {
        world::ensure(*registry_, *storage_, entity, value);
    }

    /// Adds the component, or overwrites the entity's.
    void set(entt::entity entity, const void* value) const {
        if (std::byte* held = find(entity)) {
            type_->value->assign(held, value);
        } else {
            ensure(entity, value);
        }
    }

private:
    const entt::registry* registry_;
    const schema::Type* type_;
    entt::sparse_set* storage_;
    std::size_t size_;
    std::size_t page_size_;
    unsigned page_shift_;
};

inline std::vector<Column> columns_of(entt::registry& registry,
                                      const std::vector<schema::Type>& types) {
    std::vector<Column> columns;
    columns.reserve(types.size());
    for (const schema::Type& type : types) {
        columns.emplace_back(registry, type);
    }
    return columns;
}

/// An array of default-constructed objects of a registered type.
class Objects {
public:
    Objects() = default;
    explicit Objects(const schema::Type& type, std::size_t count = 1)
        : array_{type.value->make_array(count)}, size_{type.value->size} {}

    [[nodiscard]] std::byte* operator[](std::size_t index) const {
        return static_cast<std::byte*>(array_.get()) + index * size_;
    }

private:
    std::shared_ptr<void> array_;
    std::size_t size_ = 0;
};

/// One object of each type, by the type's index.
inline std::vector<Objects> one_of_each(const std::vector<schema::Type>& types) {
    return {types.begin(), types.end()};
}

} // namespace entangle::world
