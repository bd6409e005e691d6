#pragma once

#include "protocol/records.hpp"

namespace entangle::protocol {

/// Gives one tick's spawns their keys, in the same way on both sides. The order counts for each
/// source and archetype alone, so a spawn that only the server makes shifts no other's key.
class SpawnCounter {
public:
    /// Names a source as both sides know it. A predicted spawn has no id until it is confirmed, so
    /// an entity that was spawned with a key always goes by that.
    static std::uint32_t name_of(NetRef ref, const std::optional<SpawnKey>& key) {
        return key ? digest(static_cast<std::uint64_t>(key->tick), key->digest)
                   : digest(to_number(ref.id), ~std::uint32_t{to_number(ref.epoch)});
    }

    void clear() { counts_.clear(); }
    SpawnKey next(Tick tick, std::uint32_t source, const schema::Archetype& archetype) {
        const std::uint64_t series = std::uint64_t{archetype.id.value} << 32U | source;
        return {tick, digest(series, counts_[series]++)};
    }

private:
    static std::uint32_t digest(std::uint64_t wide, std::uint32_t narrow) {
        std::array<std::byte, 12> bytes{};
        for (unsigned index = 0; index < bytes.size(); ++index) {
            bytes[index] = static_cast<std::byte>(index < 8 ? wide >> (8 * index)
                                                            : narrow >> (8 * (index - 8)));
        }
        const std::uint64_t hash = wire::fingerprint(bytes);
        return static_cast<std::uint32_t>((hash ^ hash >> 24U ^ hash >> 48U) &
                                          wire::low_bits(SpawnKey::digest_bits));
    }

    entt::dense_map<std::uint64_t, std::uint32_t> counts_;
};

} // namespace entangle::protocol
