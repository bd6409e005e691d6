#pragma once

#include "world/column.hpp"

namespace entangle::server {

/// A byte-for-byte copy of a storage, to find what was written to it by any means.
class Shadow {
public:
    static constexpr std::size_t run_length = 64;

    /// Resizes the copy to the storage.
    void follow(const world::Column& column) {
        size_ = column.type().value->size;
        entities_.resize(column.storage().size(), entt::null);
        bytes_.resize(entities_.size() * size_);
    }

    /// Updates the copy of a run of elements, from position `first`. Returns a bit for each that
    /// has changed, or now belongs to another entity. Threads may take different runs.
    std::uint64_t take_changes(std::size_t first, std::span<const entt::entity> entities,
                               const std::byte* elements);

private:
    std::size_t size_ = 0;
    std::vector<entt::entity> entities_;
    std::vector<std::byte> bytes_;
};

} // namespace entangle::server
