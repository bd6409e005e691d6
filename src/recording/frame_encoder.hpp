#pragma once

#include "recording/frames.hpp"
#include "recording/schema_block.hpp"
#include "replication/format.hpp"
#include "session/letter.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::recording {

/// An entity as a server's store or a client's mirror holds it.
struct Sighting {
    NetRef ref;
    const schema::Layout* layout = nullptr;
    const wire::Lane* row = nullptr;
    const schema::Value* const* parcels = nullptr;
    const replication::Profile* profile = nullptr;
    /// While this stays the same, so does all of the above.
    replication::Frame version = 0;
    bool frozen = false;
};

/// Is shown every entity in each frame, and writes how they differ from the frame before.
class FrameEncoder {
public:
    FrameEncoder(const schema::Catalog& catalog, Source source)
        : catalog_{&catalog}, source_{source} {}

    void see(const Sighting& sighting);
    void add_message(const session::Letter& letter, ClientId to);
    /// Appends the frame. `left_view` tells why an entity that was not seen in it has gone.
    void end_frame(const std::function<bool(NetRef)>& left_view, Buffer& out);
    /// Between frames: appends one that spawns all entities as they are.
    void write_keyframe(Buffer& out);

    /// The size of the frame under way.
    [[nodiscard]] std::size_t pending_bytes() const { return records_.size() + messages_.size(); }

private:
    struct Known {
        Entity entity;
        std::uint32_t jumps = 0;
        replication::Frame version = 0;
        std::uint64_t seen = 0;
    };

    void put_head(Record record, std::uint64_t flags, const Entity& entity);
    void put_component(std::size_t listing, const Cells& before, const Cells& after);
    void put_changes(Record record, Known& known, const Sighting& sighting);
    void flush(Buffer& out);

    const schema::Catalog* catalog_;
    Source source_;
    entt::dense_map<NetId, Known> known_;
    std::uint64_t frames_ = 0;
    std::uint64_t previous_id_ = 0;
    Buffer records_;
    Buffer messages_;
    Cells cells_;
};

} // namespace entangle::recording
