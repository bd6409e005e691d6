#pragma once

#include "addons/recording/format/records.hpp"
#include "addons/recording/format/schema_block.hpp"
#include "protocol/messages.hpp"
#include "protocol/records.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::recording {

/// An entity as a server's snapshot history or a client's mirror holds it.
struct EntityState {
    NetRef ref;
    const schema::Layout* layout = nullptr;
    const wire::Lane* row = nullptr;
    const schema::Value* const* parcels = nullptr;
    const protocol::EntityMeta* meta = nullptr;
    /// Changes whenever any of the above does, so that an unchanged entity costs no comparison.
    protocol::SnapshotNumber version = 0;
    bool frozen = false;
    std::uint8_t interval = 1;
};

/// Takes every entity of each snapshot, and writes how they differ from the snapshot before.
class SnapshotEncoder {
public:
    SnapshotEncoder(const schema::Catalog& catalog, Source source)
        : catalog_{&catalog}, source_{source} {}

    /// Adds an entity to the snapshot under way. An entity that is not added counts as gone.
    void see(const EntityState& state);
    /// Adds the last state of an entity that is gone from the snapshot under way.
    void see_last(const EntityState& state);
    void add_message(const protocol::EncodedMessage& message, ClientId to);
    /// Appends the snapshot. `left_view` tells whether a missing entity left the view or despawned.
    void end_snapshot(const std::function<bool(NetRef)>& left_view, Buffer& out);
    /// Appends a snapshot that spawns every entity as it is now. Call it between snapshots.
    void write_keyframe(Buffer& out);

    /// The size of the snapshot under way.
    [[nodiscard]] std::size_t pending_bytes() const { return records_.size() + messages_.size(); }

private:
    /// An entity as last written. `seen` is the last snapshot that had the entity.
    struct Known {
        Entity entity;
        std::uint32_t teleports = 0;
        protocol::SnapshotNumber version = 0;
        std::uint64_t seen = 0;
    };

    void put_head(Record record, std::uint64_t flags, const Entity& entity);
    void put_component(std::size_t listing, const Words& before, const Words& after);
    void put_changes(Record record, Known& known, const EntityState& state);
    void flush(Buffer& out);

    const schema::Catalog* catalog_;
    Source source_;
    entt::dense_map<NetId, Known> known_;
    std::uint64_t snapshots_ = 0;
    std::uint64_t previous_id_ = 0;
    Buffer records_;
    Buffer messages_;
    Words words_;
};

} // namespace entangle::recording
