#pragma once

#include "server/encode/shared_records.hpp"
#include "server/scope/client_scope.hpp"

namespace entangle::server {

/// Remembers blocks of shared records as they were packed for one client. Where everyone sees the
/// same things, the next client with that delay has the same entities in the same slots, and gets
/// the whole block in one copy.
class PackedBlocks {
public:
    /// All that the bits depend on, besides the entities in the slots.
    struct Key {
        SnapshotNumber snapshot = 0;
        std::size_t table = 0;
        Addressing addressing;
        Bits slots = 0;

        bool operator==(const Key&) const = default;
    };

    /// The block's records, without the first one's address. The size is 0 if they are not cached.
    [[nodiscard]] BitSpan find(std::size_t block, const Key& key, const ClientScope& scope) const;
    /// Takes at most 64 short records.
    void keep(std::size_t block, const Key& key, const ClientScope& scope, const BitSpan& records);

private:
    struct Entry {
        Key key;
        std::size_t first_bit = 0;
        std::size_t size = 0;
        std::array<EntityIndex, 64> entities{};
        std::array<std::byte, 64 * wire::max_word_bits / 8 + 16> bytes{};
    };

    static std::size_t place_of(std::size_t block, const Key& key);

    std::vector<Entry> entries_;
};

} // namespace entangle::server
