#include "client/replica/mirror_writer.hpp"

namespace entangle::client {

bool MirrorWriter::is_waiting(const Mirror& mirror, const Layout::Part& part) const {
    return part.type->behaviour.waits && mirror.any_reference(part, [&](NetRef ref) {
        return ref != NetRef{} && entities_->directory().resolve(ref) == entt::null;
    });
}

void MirrorWriter::decode(const Mirror& mirror, const Layout::Part& part, void* object) const {
    if (part.lane_count > 0) {
        part.type->dequantise(&mirror.lanes[part.first_lane], object);
    }
    if (const Layout::Part* fine = mirror.layout->refinement_of(part)) {
        fine->type->dequantise(&mirror.lanes[fine->first_lane], object);
    }
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        codec_.decode(*mirror.layout->parcels[place].node, mirror.parcels[place], object,
                      [&](NetRef ref) { return entities_->directory().resolve(ref); });
    }
}

void MirrorWriter::write_any(const Mirror& mirror, const Layout::Part& part, bool announce) {
    const schema::Type& type = *part.type;
    // A refinement is written with its component.
    if (type.refines || !entities_->registry().valid(mirror.entity)) {
        return;
    }
    if (is_waiting(mirror, part)) {
        remove(mirror, type, announce);
        return;
    }
    const world::Column& column = entities_->column(type);
    Event::Kind kind = Event::Kind::component_changed;
    if (std::byte* object = column.find(mirror.entity)) [[likely]] {
        decode(mirror, part, object);
        if (signal_updates_) {
            type.storage->patch(column.storage(), mirror.entity);
        }
    } else if (!column.has(mirror.entity)) {
        decode(mirror, part, blanks_[type.index][0]);
        column.ensure(mirror.entity, blanks_[type.index][0]);
        kind = Event::Kind::component_added;
    }
    if (announce) {
        events_->add(kind, mirror.entity, type.value->type);
    }
}

void MirrorWriter::restore(const Mirror& mirror, const schema::Type& type) {
    if (const Layout::Part* part = mirror.layout->find(type)) {
        write(mirror, *part, false);
    } else {
        remove(mirror, type, false);
    }
}

void MirrorWriter::remove(const Mirror& mirror, const schema::Type& type, bool announce) {
    // A despawn says all that its last state's removals would.
    if (!type.refines && entities_->column(type).storage().remove(mirror.entity) && announce &&
        !mirror.last_tick) {
        events_->add(Event::Kind::component_removed, mirror.entity, type.value->type);
    }
}

} // namespace entangle::client
