#pragma once

#include "client/replica/decoder.hpp"

#include <deque>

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
    /// The last states of the entities that have despawned, oldest first.
    [[nodiscard]] const std::deque<Mirror>& despawned() const { return despawned_; }

private:
    void take(const Decoder::Record& record);

    std::vector<Mirror> mirrors_;
    /// The newest `max_entities_` are kept.
    std::deque<Mirror> despawned_;
    std::size_t max_entities_;
    Decoder decoder_;
    SnapshotNumber snapshot_ = 0;
};

} // namespace entangle::client
