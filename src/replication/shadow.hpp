#pragma once

#include "world/column.hpp"

namespace entangle::replication {

/// A byte-for-byte copy of a storage, to find what was written to it by any means.
class Shadow {
public:
    /// Calls `visit(entity, object)` for each element that differs from the last call, or now
    /// belongs to another entity. Tombstones are visited too.
    template <typename Visit>
    void each_changed(const world::Column& column, const Visit& visit) {
        const std::size_t size = column.type().value->size;
        const std::size_t count = column.storage().size();
        const entt::entity* entities = column.storage().data();
        entities_.resize(count, entt::null);
        bytes_.resize(count * size);
        for (std::size_t first = 0; first < count; first += column.page_size()) {
            const std::size_t length = std::min(column.page_size(), count - first);
            const bool same_entities =
                std::equal(entities + first, entities + first + length, &entities_[first]);
            if (!same_entities) {
                invalidate_moved(column, first, length);
            }
            const std::byte* live = column.at(first);
            std::byte* copy = &bytes_[first * size];
            const std::size_t end = length * size;
            for (std::size_t offset = mismatch(live, copy, 0, end), next = 0, start = 0;
                 offset < end; offset = mismatch(live, copy, start += size, end)) {
                if (offset >= start + size) {
                    next = static_cast<std::uint32_t>(offset) / static_cast<std::uint32_t>(size);
                    start = next * size;
                }
                copy_element(copy + start, live + start, size);
                visit(entities[first + next++], live + start);
            }
        }
    }

private:
    /// Makes the copy differ wherever the entity does.
    void invalidate_moved(const world::Column& column, std::size_t first, std::size_t length) {
        for (std::size_t position = first; position < first + length; ++position) {
            const entt::entity entity = column.storage().data()[position];
            if (std::exchange(entities_[position], entity) != entity) {
                bytes_[position * column.type().value->size] = ~*column.at(position);
            }
        }
    }

    static std::uint64_t word_at(const std::byte* bytes) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }

    static std::size_t mismatch(const std::byte* a, const std::byte* b, std::size_t offset,
                                std::size_t end) {
        constexpr std::size_t word = sizeof(std::uint64_t);
        const auto differ = [&](std::size_t at) { return word_at(a + at) ^ word_at(b + at); };
        for (; offset + word <= end; offset += word) {
            if (const std::uint64_t bits = differ(offset); bits != 0) {
                return offset + static_cast<std::size_t>(std::countr_zero(bits)) / 8;
            }
            while (offset + 5 * word <= end &&
                   (differ(offset + word) | differ(offset + 2 * word) | differ(offset + 3 * word) |
                    differ(offset + 4 * word)) == 0) {
                offset += 4 * word;
            }
        }
        while (offset < end && a[offset] == b[offset]) {
            ++offset;
        }
        return offset;
    }

    /// Most components are a few words, for which a call to `memcpy` costs more than the copy.
    static void copy_element(std::byte* to, const std::byte* from, std::size_t size) {
        if (size >= 8 && size <= 16) {
            std::memcpy(to, from, 8);
            std::memcpy(to + size - 8, from + size - 8, 8);
        } else if (size == 4) {
            std::memcpy(to, from, 4);
        } else {
            std::memcpy(to, from, size);
        }
    }

    std::vector<entt::entity> entities_;
    std::vector<std::byte> bytes_;
};

} // namespace entangle::replication
