#pragma once

#include "server/encode/shared_records.hpp"
#include "server/scope/client_scope.hpp"

namespace entangle::server {

/// Remembers blocks of shared records as they were packed for one client. Where everyone sees the
/// same things, the next client with that delay has the same entities in the same slots, and gets
/// the whole block in one copy.
class PackedBlocks {
public:
    /// What a block's records depend on, besides the entities in the slots.
    struct Key {
        SnapshotNumber snapshot = 0;
        std::size_t table = 0;
        std::size_t block = 0;
        Bits slots = 0;

        bool operator==(const Key&) const = default;
    };

    struct Packed {
        Addressing addressing;
        /// How many of the records are not plain deltas.
        std::size_t ops = 0;
        /// Without the first one's address.
        BitSpan records;
    };

    /// The records stay valid until the next `keep`.
    [[nodiscard]] std::optional<Packed> find(const Key& key, const ClientScope& scope) const;
    /// For what `find` has returned for this client before, if no `keep` has displaced it since.
    [[nodiscard]] std::optional<Packed> find_again(const Key& key) const;
    void keep(const Key& key, const ClientScope& scope, const Packed& packed);

private:
    static constexpr std::size_t max_bytes = 64 * wire::max_word_bits / 8;

    struct Entry {
        Key key;
        /// The entity in the first slot, when a block was last offered.
        EntityIndex offered = none;
        Packed packed;
        std::array<EntityIndex, 64> entities{};
        std::array<std::byte, max_bytes + 16> bytes{};
    };

    static std::size_t place_of(const Key& key);

    std::vector<Entry> entries_;
};

} // namespace entangle::server
