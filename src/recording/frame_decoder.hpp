#pragma once

#include "recording/frames.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::recording {

/// What a record did to an entity.
struct Change {
    Record record{};
    /// As it is now, or as it last was.
    const Entity* entity = nullptr;
    bool owner_changed = false;
    bool teleported = false;
    bool frozen_changed = false;
    /// The listings whose components were added, changed or removed.
    std::span<const std::uint32_t> listings;
};

struct Message {
    const schema::Type* type = nullptr;
    ClientId to{};
    /// When it was sent, if it is for the timeline.
    Tick tick{};
    Cells cells;
};

/// Hears the records of a frame. All that it is given has been checked.
class FrameListener {
public:
    virtual void changed(const Change& /*change*/) {}
    virtual void sent(const Message& /*message*/) {}

    virtual ~FrameListener() = default;
};

/// Keeps the entities that a run of untrusted frames describes, within a bound on memory.
class FrameDecoder {
public:
    enum class Outcome : std::uint8_t { sound, nonsense, too_large };
    using Entities = entt::dense_map<NetId, Entity>;

    FrameDecoder(const schema::Catalog& catalog, std::size_t max_bytes)
        : catalog_{&catalog}, max_bytes_{max_bytes} {}

    /// Applies one frame, or its records up to the first that is unsound.
    Outcome read(NumberReader& in, FrameListener& listener);
    void clear();

    [[nodiscard]] const Entities& entities() const { return entities_; }

private:
    bool has_room(NumberReader& in, std::size_t bytes);
    void read_cells(NumberReader& in, Cells& cells);
    Entity* read_subject(NumberReader& in, Record record);
    void read_components(NumberReader& in, Entity& entity);
    void read_change(NumberReader& in, std::uint64_t head, FrameListener& listener);
    void read_message(NumberReader& in, FrameListener& listener);

    const schema::Catalog* catalog_;
    std::size_t max_bytes_;
    Entities entities_;
    std::size_t entity_bytes_ = 0;

    // Of the frame under way.
    std::size_t frame_bytes_ = 0;
    std::size_t ended_ = 0;
    std::uint64_t previous_id_ = 0;
    bool too_large_ = false;
    std::vector<std::uint32_t> listings_;
};

} // namespace entangle::recording
