#pragma once

#include "world/column.hpp"

namespace entangle::replication {

/// A byte-for-byte copy of a storage, to find what was written to it by any means.
class Shadow {
public:
    static constexpr std::size_t run_length = 64;

    /// Takes the storage's length.
    void follow(const world::Column& column) {
        size_ = column.type().value->size;
        entities_.resize(column.storage().size(), entt::null);
        bytes_.resize(entities_.size() * size_);
    }

    /// Of a run of elements from position `first`: a bit for each that differs from the last call,
    /// or now belongs to another entity. Threads may take different runs.
    std::uint64_t take_changes(std::size_t first, std::span<const entt::entity> entities,
                               const std::byte* elements);

private:
    std::size_t size_ = 0;
    std::vector<entt::entity> entities_;
    std::vector<std::byte> bytes_;
};

} // namespace entangle::replication
