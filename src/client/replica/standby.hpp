#pragma once

#include "client/replica/decoder.hpp"

#include <entt/container/dense_set.hpp>

namespace entangle::client {

/// Follows the records of a server that the client has yet to change over to. It keeps each slot's
/// newest state, and touches no entity.
class Standby {
public:
    Standby(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities,
            std::size_t max_bytes);
    Standby(const Standby&) = delete;
    Standby& operator=(const Standby&) = delete;
    ~Standby() = default;

    Decoder::Parsed parse(wire::BitReader& in, const Decoder::Source& source) {
        snapshot_ = source.snapshot;
        return decoder_.parse(in, source);
    }
    /// As `Replica::apply`.
    void apply(Horizon oldest);

    [[nodiscard]] Decoder& decoder() { return decoder_; }
    /// By slot. One that is free has no layout.
    [[nodiscard]] std::span<const Mirror> mirrors() const { return mirrors_; }
    /// Whether the server has said that the entity has ended, and not merely left the view.
    [[nodiscard]] bool has_despawned(NetRef ref) const { return despawned_.contains(ref); }

private:
    void take(const Decoder::Record& record);

    std::vector<Mirror> mirrors_;
    /// It starts afresh when it has as many as a client may have entities.
    entt::dense_set<NetRef> despawned_;
    std::size_t max_entities_;
    Decoder decoder_;
    SnapshotNumber snapshot_ = 0;
};

} // namespace entangle::client
