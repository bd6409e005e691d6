#include "prediction/step_guard.hpp"

namespace entangle::prediction {

void StepGuard::read(Note& note) {
    const world::Column& column = population_->column(*note.type);
    note.present = column.has(note.entity);
    note.value.bits.clear();
    note.value.refs.clear();
    if (const std::byte* object = column.find(note.entity)) {
        codec_.encode(note.type->root, object, note.value,
                      [&](entt::entity named) { return population_->shared_ref(named); });
    }
}

void StepGuard::note(entt::entity entity) {
    const replication::Mirror* mirror = replica_->find(entity);
    if (mirror == nullptr) {
        return;
    }
    const auto withheld = mirror->owned ? schema::Audience::others : schema::Audience::owner;
    for (const schema::Listing& listing : mirror->layout->archetype->listings) {
        const schema::Type& type = population_->catalog().components[listing.component];
        // What is sent once may change on either side with no word to the other.
        if (!type.behaviour.predicted && !listing.once && type.behaviour.audience != withheld) {
            Note& before = notes_.push();
            before.entity = entity;
            before.type = &type;
            read(before);
        }
    }
}

void StepGuard::enforce() {
    for (; !notes_.empty(); notes_.pop_back()) {
        const Note& before = notes_.back();
        after_.entity = before.entity;
        after_.type = before.type;
        read(after_);
        const replication::Mirror* mirror = replica_->find(before.entity);
        if (mirror != nullptr &&
            (after_.present != before.present || after_.value != before.value)) {
            replica_->writer().restore(*mirror, *before.type);
            population_->warnings().once(this, before.type, [&] {
                return "a client's step changed " + before.type->name +
                       ", which was put back; make it predicted(), or test Step::server()";
            });
        }
    }
}

} // namespace entangle::prediction
