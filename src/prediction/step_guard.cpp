#include "prediction/step_guard.hpp"

namespace entangle::prediction {

void StepGuard::read(entt::entity entity, const schema::Type& type) {
    const world::Column& column = population_->column(type);
    latest_.entity = entity;
    latest_.type = &type;
    latest_.present = column.has(entity);
    latest_.value.bits.clear();
    latest_.value.refs.clear();
    if (const std::byte* object = column.find(entity)) {
        codec_.encode(type.root, object, latest_.value,
                      [&](entt::entity named) { return population_->shared_ref(named); });
    }
}

void StepGuard::note(entt::entity entity) {
    const replication::Mirror* mirror = replica_->find(entity);
    if (mirror == nullptr) {
        return;
    }
    for (const schema::Listing& listing : mirror->layout->archetype->listings) {
        const schema::Type& type = population_->catalog().components[listing.component];
        // What is sent once may change on either side with no word to the other.
        if (!(type.behaviour.predicted && mirror->held) && !listing.once &&
            type.is_sent_to(mirror->owned)) {
            read(entity, type);
            notes_.push() = latest_;
        }
    }
}

void StepGuard::note_a_bystander() {
    if (const auto mirrors = replica_->mirrors(); !mirrors.empty()) {
        if (const replication::Mirror& mirror = mirrors[turn_++ % mirrors.size()]; !mirror.held) {
            note(mirror.entity);
        }
    }
}

void StepGuard::enforce() {
    for (; !notes_.empty(); notes_.pop_back()) {
        const Note& before = notes_.back();
        read(before.entity, *before.type);
        const replication::Mirror* mirror = replica_->find(before.entity);
        if (mirror != nullptr &&
            (latest_.present != before.present || latest_.value != before.value)) {
            replica_->writer().restore(*mirror, *before.type);
            const void* topic = mirror->held ? static_cast<const void*>(this) : &turn_;
            population_->warnings().once(topic, before.type, [&] {
                return "a client's step changed " + before.type->name +
                       (mirror->held
                            ? ", which was put back; make it predicted(), or test Step::server()"
                            : " on an entity that it does not predict; loop over Step::view");
            });
        }
    }
}

} // namespace entangle::prediction
