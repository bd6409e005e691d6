#include "server/encode/packed_blocks.hpp"

namespace entangle::server {

std::size_t PackedBlocks::place_of(const Key& key) {
    constexpr std::size_t max_entries = 1021;
    return (key.table * 32 + key.block) % max_entries;
}

std::optional<PackedBlocks::Packed> PackedBlocks::find(const Key& key,
                                                       const ClientScope& scope) const {
    const std::optional<Packed> packed = find_again(key);
    return packed && std::ranges::equal(entries_[place_of(key)].entities,
                                        scope.entities().subspan(key.block * 64, 64))
               ? packed
               : std::nullopt;
}

std::optional<PackedBlocks::Packed> PackedBlocks::find_again(const Key& key) const {
    const std::size_t place = place_of(key);
    if (place >= entries_.size() || entries_[place].key != key) {
        return std::nullopt;
    }
    Packed packed = entries_[place].packed;
    packed.records.source = entries_[place].bytes;
    return packed;
}

void PackedBlocks::keep(const Key& key, const ClientScope& scope, const Packed& packed) {
    const std::size_t place = place_of(key);
    if (place >= entries_.size()) {
        entries_.resize(std::bit_ceil(place + 1));
    }
    // Where clients see different things, no block is worth the copy.
    Entry& entry = entries_[place];
    const EntityIndex first = scope.entities()[lowest_slot(key.block, key.slots)];
    const BitSpan& records = packed.records;
    if (std::exchange(entry.offered, first) != first || records.size > max_bytes * 8) {
        return;
    }
    entry.key = key;
    entry.packed = {packed.addressing, packed.ops, {{}, records.from % 8, records.size}};
    std::copy_n(&scope.entities()[key.block * 64], 64, entry.entities.begin());
    std::copy_n(&records.source[records.from / 8], wire::bytes_for(records.from % 8 + records.size),
                entry.bytes.begin());
}

} // namespace entangle::server
