#pragma once

#include "world/changes/heap_shadow.hpp"

namespace entangle::world {

/// A byte-for-byte copy of a storage, to find what was written to it by any means.
class Shadow {
public:
    /// Up to 64 elements that lie together.
    struct Run {
        std::span<const entt::entity> entities;
        const std::byte* objects = nullptr;
        /// A bit for each that has changed, or now belongs to another entity.
        std::uint64_t changed = 0;
    };

    /// A bit for each element of a run that need not be compared: in its own bytes, and in what it
    /// owns. The first implies the second.
    struct Unwanted {
        std::uint64_t whole;
        std::uint64_t owned;
    };

    /// With a `type`, what its fields own is compared too. With a `size` of 0, only who has the
    /// component is.
    Shadow(entt::sparse_set& storage, const detail::StorageAccess& access, std::size_t size,
           const schema::Node* type = nullptr)
        : storage_{&storage},
          access_{&access},
          size_{access.page_size == 0 ? 0 : size},
          type_{type != nullptr && type->owns_memory() ? type : nullptr} {}

    template <typename Component>
    static Shadow of(entt::registry& registry) {
        return {registry.storage<Component>(), detail::storage_access<Component>,
                sizeof(Component)};
    }

    /// Resizes the copy to the storage, and returns the number of runs.
    std::size_t follow();
    /// Updates the copy of one run. Threads may take different runs. The entities that have lost
    /// their places in it are appended to `displaced`.
    /// What is large of the `unwanted` elements is passed over. Each counts as changed as soon as
    /// it is wanted again.
    Run take_run(std::size_t number, std::vector<entt::entity>* displaced = nullptr,
                 Unwanted unwanted = {});
    /// The same for the whole storage. It appends the entities whose component has changed, come
    /// or gone, and maybe others, some twice. They need not exist any more.
    void take_changes(std::vector<entt::entity>& changed);
    /// The entities of a run whose elements are large enough to be worth passing over; else none.
    [[nodiscard]] std::span<const entt::entity> large_run(std::size_t number) const;
    /// Whether the last `take_run` has passed over the entity's element.
    [[nodiscard]] bool has_passed_over(entt::entity entity) const;

private:
    entt::sparse_set* storage_;
    const detail::StorageAccess* access_;
    std::size_t size_;
    const schema::Node* type_;
    std::size_t run_length_ = size_ == 0 ? 64 : std::min<std::size_t>(64, access_->page_size);
    std::vector<entt::entity> entities_;
    std::vector<std::byte> bytes_;
    /// By run.
    std::vector<HeapShadow> heaps_;
    /// By run: a bit for each element that exists, since a storage may keep gaps.
    std::vector<std::uint64_t> live_;
    /// By run.
    std::vector<std::uint64_t> passed_over_;
};

} // namespace entangle::world
