#pragma once

#include "client/replica/mirror.hpp"
#include "world/entity_table.hpp"
#include "world/event_log.hpp"

namespace entangle::client {

/// Puts mirrored state into the registry's components.
class MirrorWriter {
public:
    /// With `signal_updates`, each overwrite raises EnTT's `on_update`.
    MirrorWriter(const world::EntityTable& entities, world::EventLog& events, bool signal_updates)
        : entities_{&entities}, events_{&events}, signal_updates_{signal_updates} {}

    /// Forgets the last server's values, since the next may send fewer fields.
    void start() { blanks_ = world::one_of_each(entities_->catalog().components); }
    /// Overwrites or adds one component, or removes it if it `is_waiting`. `announce` raises the
    /// event for whichever happened.
    ENTANGLE_INLINE void write(const Mirror& mirror, const Layout::Part& part, bool announce) {
        std::byte* object = part.parcel_count == 0 && !part.refined && !signal_updates_
                                ? entities_->column(*part.type).find(mirror.entity)
                                : nullptr;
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
    /// Makes a component what the mirror has, or removes it if the mirror has none, with no event.
    void restore(const Mirror& mirror, const schema::Type& type);
    /// Overwrites the replicated members of an object of the part's type. Each reference becomes
    /// the local entity, or null while that entity is not here.
    void decode(const Mirror& mirror, const Layout::Part& part, void* object) const;
    /// Whether the component stays off its entity until an entity that it refers to arrives.
    [[nodiscard]] bool is_waiting(const Mirror& mirror, const Layout::Part& part) const;

    /// Whether the mirror's state puts this component on its entity.
    [[nodiscard]] bool has(const Mirror& mirror, const schema::Type& type) const {
        const Layout::Part* part = mirror.layout->find(type);
        return part != nullptr && !is_waiting(mirror, *part);
    }

private:
    /// The general case of `write`: the component has parcels or a refinement, is a tag, is not
    /// there yet, or needs a signal.
    ENTANGLE_OUT_OF_LINE void write_any(const Mirror& mirror, const Layout::Part& part,
                                        bool announce);

    const world::EntityTable* entities_;
    world::EventLog* events_;
    bool signal_updates_;
    /// By component index. A new component is decoded here first, so that signals see its value.
    std::vector<world::Objects> blanks_ = world::one_of_each(entities_->catalog().components);
    mutable schema::Codec codec_;
};

} // namespace entangle::client
