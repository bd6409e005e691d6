#pragma once

#include "replication/format.hpp"
#include "schema/value.hpp"
#include "world/lifecycle.hpp"

namespace entangle::replication {

/// The newest state that a client has received for one entity.
struct alignas(64) Mirror {
    static constexpr SlotIndex no_slot = ~SlotIndex{0};

    entt::entity entity = entt::null;
    Frame frame = 0;
    const Layout* layout = nullptr;
    std::vector<Lane> lanes;
    /// Prediction is in charge of its predicted components, so they are not written.
    bool held = false;
    bool owned = false;
    /// The game has chosen to predict it.
    bool chosen = false;
    /// `no_slot` while it is frozen.
    SlotIndex slot = no_slot;
    NetRef ref;
    Profile profile;
    std::vector<schema::Value> parcels;
};

/// Puts mirrored state into the registry's components.
class MirrorWriter {
public:
    explicit MirrorWriter(world::Lifecycle& lifecycle);

    /// Writes, adds or, if it waits for a reference, removes one component. `announce` raises the
    /// event for whichever it was.
    ENTANGLE_INLINE void write(const Mirror& mirror, const Layout::Part& part, bool announce) {
        std::byte* object =
            part.parcel_count == 0 ? population_->column(*part.type).find(mirror.entity) : nullptr;
        if (object == nullptr) [[unlikely]] {
            write_any(mirror, part, announce);
            return;
        }
        part.type->dequantise(mirror.lanes.data() + part.first_lane, object);
        if (announce) {
            events_->add(Event::Kind::component_changed, mirror.entity, part.type->value->type);
        }
    }
    void remove(const Mirror& mirror, const schema::Type& type, bool announce);
    /// Makes a component what the mirror has, or removes it if that has none, with no event.
    void restore(const Mirror& mirror, const schema::Type& type);
    /// Overwrites the replicated members of an object of the part's type.
    void decode(const Mirror& mirror, const Layout::Part& part, void* object) const;
    /// Whether the part is held back until an entity that it refers to arrives.
    [[nodiscard]] bool is_waiting(const Mirror& mirror, const Layout::Part& part) const;

private:
    ENTANGLE_OUT_OF_LINE void write_any(const Mirror& mirror, const Layout::Part& part,
                                        bool announce);

    world::Population* population_;
    world::EventLog* events_;
    /// By component index. A new component is filled in here first, so that signals see its value.
    std::vector<world::Objects> blanks_;
    mutable schema::Codec codec_;
};

} // namespace entangle::replication
