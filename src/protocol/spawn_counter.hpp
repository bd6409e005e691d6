#pragma once

#include "protocol/records.hpp"

namespace entangle::protocol {

/// Gives one tick's predicted spawns their `SpawnKey::order`, in the same way on both sides.
class SpawnCounter {
public:
    void clear() { counts_.clear(); }
    std::uint32_t next(ClientId owner, const schema::Archetype& archetype) {
        return counts_[std::uint64_t{archetype.index} << 32U | static_cast<std::uint32_t>(owner)]++;
    }

private:
    entt::dense_map<std::uint64_t, std::uint32_t> counts_;
};

} // namespace entangle::protocol
