#include "server/encode/packed_blocks.hpp"

namespace entangle::server {

std::size_t PackedBlocks::place_of(std::size_t block, const Key& key) {
    constexpr std::size_t max_entries = 1021;
    return (key.table * 32 + block) % max_entries;
}

BitSpan PackedBlocks::find(std::size_t block, const Key& key, const ClientScope& scope) const {
    const std::size_t place = place_of(block, key);
    if (place >= entries_.size()) {
        return {};
    }
    const Entry& entry = entries_[place];
    const bool same = entry.key == key && std::equal(entry.entities.begin(), entry.entities.end(),
                                                     &scope.entities()[block * 64]);
    return {entry.bytes, entry.first_bit, same ? entry.size : 0};
}

void PackedBlocks::keep(std::size_t block, const Key& key, const ClientScope& scope,
                        const BitSpan& records) {
    const std::size_t place = place_of(block, key);
    if (place >= entries_.size()) {
        entries_.resize(std::bit_ceil(place + 1));
    }
    Entry& entry = entries_[place];
    entry.key = key;
    entry.first_bit = records.from % 8;
    entry.size = records.size;
    std::copy_n(&scope.entities()[block * 64], 64, entry.entities.begin());
    std::copy_n(&records.source[records.from / 8], wire::bytes_for(entry.first_bit + entry.size),
                entry.bytes.begin());
}

} // namespace entangle::server
