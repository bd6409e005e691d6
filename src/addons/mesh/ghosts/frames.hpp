#pragma once

// A frame is what one server tells another of its entities in one tick, as docs/protocol.md
// describes it. Frames arrive in order, so each change is coded against the snapshot before. The
// deltas come last, after a list of their slots, so that a reader can load their ghosts early.

#include "addons/mesh/records.hpp"
#include "client/replica/mirror.hpp"
#include "server/history/snapshot_history.hpp"

namespace entangle::mesh {

enum class GhostOp : std::uint8_t {
    end_of_ops,
    // A slot follows these.
    whole,
    /// The entity is no longer near the receiver.
    left,
    /// Only frees the slot, for one of the next two.
    closed,
    // A reference follows these.
    moved,
    ended,
};

/// What a server has been told of one entity.
struct GhostState {
    client::Mirror mirror;
    /// As `ServerLifecycle::run_of`, or 0 for the mesh's own.
    std::uint64_t origin = 0;
    /// As `Extras` writes them.
    Buffer extras;
};

/// What one record has changed in a state, besides its numbers.
struct GhostChange {
    GhostState* state = nullptr;
    bool is_whole = false;
    bool has_teleported = false;
    bool has_new_parcels = false;
    bool has_new_extras = false;
};

void put_op(wire::BitWriter& out, GhostOp op);
void put_op(wire::BitWriter& out, GhostOp op, std::uint32_t slot);
void put_slots(wire::BitWriter& out, std::span<const std::uint32_t> slots);
[[nodiscard]] GhostOp get_op(wire::BitReader& in);
[[nodiscard]] std::uint32_t get_slot(wire::BitReader& in, std::size_t max);

void put_whole(wire::BitWriter& out, const server::SnapshotHistory& history,
               server::EntityIndex index, std::uint64_t origin, Bytes extras);
GhostChange get_whole(wire::BitReader& in, const schema::Catalog& catalog, schema::Layouts& layouts,
                      schema::Codec& codec, GhostState& state);

/// For an entity that has not been reshaped in the newest snapshot.
void put_delta(wire::BitWriter& out, const server::SnapshotHistory& history,
               server::EntityIndex index, const Buffer* new_extras);
/// Updates the change's state, and notes in the change what was new.
void get_delta(wire::BitReader& in, schema::Codec& codec, GhostChange& change);

} // namespace entangle::mesh
