#include "client/prediction/step_guard.hpp"

namespace entangle::client {

void StepGuard::read(entt::entity entity, const schema::Type& type) {
    const world::Column& column = entities_->column(type);
    latest_.entity = entity;
    latest_.type = &type;
    latest_.present = column.has(entity);
    latest_.value.bits.clear();
    latest_.value.refs.clear();
    if (const std::byte* object = column.find(entity)) {
        codec_.encode(type.root, object, latest_.value,
                      [&](entt::entity named) { return entities_->shared_ref(named); });
    }
}

void StepGuard::note(entt::entity entity) {
    const Mirror* mirror = replica_->find(entity);
    if (mirror == nullptr) {
        return;
    }
    for (const schema::Listing& listing : mirror->layout->archetype->listings) {
        const schema::Type& type = entities_->catalog().components[listing.component];
        // A component that is sent once may change on either side without the other knowing.
        if (!(type.behaviour.predicted && mirror->predicted) && !listing.once && !type.refines &&
            type.is_sent_to(mirror->owned) && !(type.is_written_by_owner() && mirror->owned)) {
            read(entity, type);
            noted_.push_recycled() = latest_;
        }
    }
}

void StepGuard::note_one_unpredicted() {
    if (const auto mirrors = replica_->mirrors(); !mirrors.empty()) {
        if (const Mirror& mirror = mirrors[turn_++ % mirrors.size()]; !mirror.predicted) {
            note(mirror.entity);
        }
    }
}

void StepGuard::undo_changes() {
    for (; !noted_.empty(); noted_.pop_back()) {
        const ComponentState& before = noted_.back();
        read(before.entity, *before.type);
        const Mirror* mirror = replica_->find(before.entity);
        if (mirror != nullptr && entities_->registry().valid(before.entity) &&
            (latest_.present != before.present || latest_.value != before.value)) {
            replica_->writer().restore(*mirror, *before.type);
            // Two addresses, so that each of the two warnings is given once for each type.
            const void* topic = mirror->predicted ? static_cast<const void*>(this) : &turn_;
            warnings_->once(topic, before.type, [&] {
                return "a client's step changed " + before.type->name +
                       (mirror->predicted
                            ? ", which was put back; make it predicted(), or test Step::server()"
                            : " on an entity that it does not predict; loop over Step::view");
            });
        }
    }
}

} // namespace entangle::client
