#include "world/event_log.hpp"

namespace entangle::world {

EventLog::EventLog(const Directory& directory, bool for_steps) : for_steps_{for_steps} {
    for (Batch& batch : batches_) {
        batch.directory = &directory;
        batch.clear();
    }
}

void EventLog::add_error(Event::Kind kind, ClientId client, Error error) {
    Detail& detail = open_->add_detailed(kind, client);
    detail.error = std::move(error);
    detail.had_joined = client != ClientId::none;
}

void EventLog::add_failed_join(ClientId client, Error error) {
    open_->add_detailed(Event::Kind::disconnected, client).error = std::move(error);
}

void EventLog::add_join(Event::Kind kind, ClientId client, Bytes ticket) {
    open_->add_detailed(kind, client).ticket.assign(ticket.begin(), ticket.end());
}

void EventLog::add_message(const schema::Type& type, ClientId sender, schema::Value& value) {
    Detail& detail = open_->add_detailed(Event::Kind::message, sender, type.value->type);
    detail.type = &type;
    std::swap(detail.value, value);
}

void EventLog::add_message_for(entt::entity target, const schema::Type& type,
                               schema::Value& value) {
    add_message(type, ClientId::none, value);
    open_->events.back().entity = target;
    open_->events.back().kind =
        target != entt::null ? Event::Kind::message : Event::Kind::undelivered;
}

void EventLog::publish(Time now) {
    keep_for_step();
    std::swap(open_, shown_);
    open_->clear();
    next_to_keep_ = 0;
    for (Batch& batch : batches_) {
        batch.usage.trim(batch.details, now);
    }
}

void EventLog::begin_step() {
    keep_for_step();
    in_step_ = true;
}

void EventLog::end_step() {
    in_step_ = false;
    if (!is_muted_) {
        kept_->clear();
    }
}

void EventLog::keep_for_step() {
    for (; for_steps_ && next_to_keep_ < open_->events.size(); ++next_to_keep_) {
        const Event& event = open_->events[next_to_keep_];
        kept_->add_detailed(event.kind, event.client, event.type) =
            open_->details[detail::Access::index(event)];
        kept_->events.back().entity = event.entity;
    }
}

bool EventLog::Batch::decode(std::uint32_t index, void* message) const {
    const Detail& detail = details[index];
    if (detail.type == nullptr) {
        return false;
    }
    codec.decode(detail.type->root, detail.value, message, [&](NetRef ref) {
        return detail.type->behaviour.on_timeline ? directory->resolve_drawn(ref)
                                                  : directory->resolve(ref);
    });
    return true;
}

void EventLog::Batch::clear() {
    events.clear();
    usage.note(details);
    for (; !details.empty(); details.pop_back()) {
        details.back().value.trim();
    }
    details.push_recycled();
}

EventLog::Detail& EventLog::Batch::add_detailed(Event::Kind kind, ClientId client,
                                                entt::id_type type) {
    add(kind, client, entt::null, type, static_cast<std::uint32_t>(details.size()));
    Detail& detail = details.push_recycled();
    detail.error = {};
    detail.had_joined = false;
    detail.ticket.clear();
    detail.type = nullptr;
    return detail;
}

} // namespace entangle::world
