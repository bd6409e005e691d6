#include "server/simulation/input_buffer.hpp"

namespace entangle::server {
namespace {

std::uint64_t stream_key(entt::entity entity, const schema::Type& type) {
    return std::uint64_t{type.index} << 32U | entt::to_integral(entity);
}

} // namespace

InputBuffer::Stream* InputBuffer::stream_for(entt::entity entity, const schema::Type& type,
                                             ClientId driver) {
    const auto found = streams_.find(stream_key(entity, type));
    if (found != streams_.end() && found->second.driver == driver) {
        return &found->second;
    }
    if (driver != ClientId::none) {
        Driver& client = drivers_[driver];
        const bool is_new = std::ranges::count(client.driven, entity) == 0;
        if (is_new && client.entity_count >= max_driven_) {
            return nullptr;
        }
        client.entity_count += is_new ? 1 : 0;
        client.driven.push_back(entity);
    }
    if (found != streams_.end()) {
        end_stream(found->second);
    }
    Stream& stream = streams_[stream_key(entity, type)] = {entity, &type, driver};
    stream.upcoming.resize(driver == ClientId::none ? 1 : static_cast<std::size_t>(max_ahead_));
    return &stream;
}

void InputBuffer::end_stream(const Stream& stream) {
    if (const auto driver = drivers_.find(stream.driver); driver != drivers_.end()) {
        std::vector<entt::entity>& driven = driver->second.driven;
        ENTANGLE_ASSERT(std::ranges::count(driven, stream.entity) > 0,
                        "a driver lists the entity of each of its streams");
        driven.erase(std::ranges::find(driven, stream.entity));
        driver->second.entity_count -= std::ranges::count(driven, stream.entity) == 0 ? 1U : 0U;
    }
    if (std::byte* input = columns_[stream.type->index].find(stream.entity)) {
        stream.type->value->assign(input, blanks_[stream.type->index][0]);
    }
}

bool InputBuffer::take(ClientId client, const protocol::InputPacket& packet) {
    for (const protocol::InputPacket::Entry& entry : packet.entries) {
        const entt::entity entity = entities_->directory().resolve(entry.ref);
        const std::int64_t ahead = entry.tick - entities_->tick();
        if (entity == entt::null || entities_->owner_of(entity) != client) {
            ++drivers_[client].statistics.not_owned;
        } else if (ahead > max_ahead_ || ahead < -max_ahead_) {
            ++drivers_[client].statistics.out_of_window;
        } else if (Stream* stream = stream_for(entity, *entry.type, client); stream == nullptr) {
            ++drivers_[client].statistics.excess;
        } else if (const bool is_late = ahead <= 0; !is_late) {
            // A late input, whose tick has been stepped, is dropped here. It is not counted: most
            // are repeats of inputs that came in time, and `apply` has counted the rest as missing.
            Sample& sample = stream->sample_for(entry.tick);
            if (std::exchange(sample.tick, entry.tick) != entry.tick) {
                sample.lag = entry.lag;
                sample.value = packet.values[entry.value];
            } else if (sample.value != packet.values[entry.value]) {
                ++drivers_[client].statistics.excess;
            }
        }
    }
    return false;
}

Result<> InputBuffer::set(entt::entity entity, detail::AnyValue input) {
    const Result<const schema::Type*> checked = entities_->check_input(entity, input);
    if (!checked) {
        return checked.error();
    }
    const schema::Type* type = *checked;
    if (entities_->owner_of(entity) != ClientId::none) {
        return Error{Cause::not_permitted, "only its owner may give the entity " + type->name};
    }
    Stream& stream = *stream_for(entity, *type, ClientId::none);
    Sample& sample = stream.upcoming[0];
    codec_.encode(type->root, input.data, sample.value,
                  [&](entt::entity named) { return entities_->ref(named); });
    if (codec_.too_long() != nullptr) {
        sample.tick.reset();
        return schema::misfit_error(*codec_.too_long());
    }
    warnings_->misfits(codec_);
    sample.tick = entities_->tick() + 1;
    stream.presses.add(*type, input.data);
    return {};
}

void InputBuffer::apply(Tick tick) {
    const entt::registry& registry = entities_->registry();
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        Stream& stream = entry->second;
        if (!registry.valid(stream.entity) || registry.all_of<Despawning>(stream.entity) ||
            entities_->owner_of(stream.entity) != stream.driver) {
            end_stream(stream);
            entry = streams_.erase(entry);
        } else {
            apply(stream, tick);
            ++entry;
        }
    }
}

/// If the tick's input has not arrived, the last one is repeated for a while, without its presses.
void InputBuffer::apply(Stream& stream, Tick tick) {
    Sample& due = stream.sample_for(tick);
    const bool arrived = due.tick == tick;
    if (arrived) {
        std::swap(stream.last, due);
    } else if (!stream.last.tick) {
        return;
    }
    if (const auto driver = drivers_.find(stream.driver); driver != drivers_.end()) {
        ++(arrived ? driver->second.statistics.applied : driver->second.statistics.missing);
    }
    const world::Column& column = columns_[stream.type->index];
    column.set(stream.entity, blanks_[stream.type->index][0]);
    std::byte* input = column.find(stream.entity);
    if (arrived || (stream.type->behaviour.repeats && tick - *stream.last.tick <= repeat_ticks_)) {
        codec_.decode(stream.type->root, stream.last.value, input,
                      [&](NetRef ref) { return entities_->directory().resolve(ref); });
    }
    if (!arrived) {
        stream.type->release_presses(input);
    }
    stream.presses.move_into(input);
}

std::optional<double> InputBuffer::lag_of(entt::entity entity) const {
    std::optional<double> lag = lag_of_driven(entity);
    if (const auto owner = drivers_.find(entities_->owner_of(entity)); owner != drivers_.end()) {
        for (const entt::entity driven : owner->second.driven) {
            lag = lag ? lag : lag_of_driven(driven);
        }
    }
    return lag;
}

std::optional<double> InputBuffer::lag_of_driven(entt::entity entity) const {
    for (const schema::Type& type : entities_->catalog().inputs) {
        const auto found = streams_.find(stream_key(entity, type));
        if (found != streams_.end() && found->second.driver != ClientId::none &&
            found->second.last.tick) {
            return found->second.last.lag;
        }
    }
    return std::nullopt;
}

InputStatistics InputBuffer::statistics(ClientId client) const {
    const auto found = drivers_.find(client);
    return found == drivers_.end() ? InputStatistics{} : found->second.statistics;
}

} // namespace entangle::server
