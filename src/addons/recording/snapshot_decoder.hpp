#pragma once

#include "addons/recording/format/records.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::recording {

/// What a record did to an entity.
struct Change {
    Record record{};
    /// The entity after the record or, if the record removes it, just before.
    const Entity* entity = nullptr;
    bool owner_changed = false;
    bool teleported = false;
    bool frozen_changed = false;
    /// The listings whose components were added, changed or removed.
    std::span<const std::uint32_t> listings;
};

/// A message that the recorded side sent or received.
struct Message {
    const schema::Type* type = nullptr;
    ClientId to{};
    /// When the message was sent, if its type is released on the timeline.
    Tick tick{};
    Words words;
};

/// Is called for each record of a snapshot, once the record has been checked.
class SnapshotListener {
public:
    virtual void changed(const Change& /*change*/) {}
    virtual void sent(const Message& /*message*/) {}

    virtual ~SnapshotListener() = default;
};

/// Keeps the entities that a run of untrusted snapshots describes, within a bound on memory.
class SnapshotDecoder {
public:
    using Entities = entt::dense_map<NetId, Entity>;

    SnapshotDecoder(const schema::Catalog& catalog, std::size_t max_bytes)
        : catalog_{&catalog}, max_bytes_{max_bytes} {}

    /// Applies one snapshot. At the first invalid record it stops, and leaves `in` failed.
    void read(NumberReader& in, SnapshotListener& listener);
    /// Whether the last `read` failed because it would have passed the bound on memory.
    [[nodiscard]] bool too_large() const { return too_large_; }
    void clear();

    [[nodiscard]] const Entities& entities() const { return entities_; }

private:
    bool has_room(NumberReader& in, std::size_t bytes);
    void read_words(NumberReader& in, Words& words);
    Entity* read_entity(NumberReader& in, Record record);
    void read_components(NumberReader& in, Entity& entity);
    void read_change(NumberReader& in, std::uint64_t head, SnapshotListener& listener);
    void read_message(NumberReader& in, SnapshotListener& listener);

    const schema::Catalog* catalog_;
    std::size_t max_bytes_;
    Entities entities_;
    std::size_t entity_bytes_ = 0;

    // Reset for each snapshot.
    std::size_t snapshot_bytes_ = 0;
    std::size_t ended_ = 0;
    std::uint64_t previous_id_ = 0;
    bool too_large_ = false;
    std::vector<std::uint32_t> listings_;
};

} // namespace entangle::recording
