#include "prediction/input_buffer.hpp"

namespace entangle::prediction {
namespace {

std::uint64_t stream_key(entt::entity entity, const schema::Type& type) {
    return std::uint64_t{type.index} << 32U | entt::to_integral(entity);
}

} // namespace

InputBuffer::InputBuffer(world::Population& population, std::int64_t repeat_ticks,
                         std::size_t max_driven)
    : population_{&population},
      repeat_ticks_{repeat_ticks},
      max_driven_{max_driven},
      window_{std::max<std::int64_t>(population.catalog().tick_rate, 16)},
      columns_{world::columns_of(population.registry(), population.catalog().inputs)},
      blanks_{world::one_of_each(population.catalog().inputs)} {}

InputBuffer::Stream* InputBuffer::stream_for(entt::entity entity, const schema::Type& type,
                                             ClientId driver) {
    const auto found = streams_.find(stream_key(entity, type));
    if (found != streams_.end() && found->second.driver == driver) {
        return &found->second;
    }
    if (driver != ClientId::none) {
        Driver& client = drivers_[driver];
        const bool is_new = std::ranges::count(client.driven, entity) == 0;
        if (is_new && client.distinct >= max_driven_) {
            return nullptr;
        }
        client.distinct += is_new ? 1 : 0;
        client.driven.push_back(entity);
    }
    if (found != streams_.end()) {
        release(found->second);
    }
    Stream& stream = streams_[stream_key(entity, type)] = {entity, &type, driver};
    stream.ahead.resize(driver == ClientId::none ? 1 : static_cast<std::size_t>(window_));
    return &stream;
}

void InputBuffer::release(const Stream& stream) {
    if (const auto driver = drivers_.find(stream.driver); driver != drivers_.end()) {
        std::vector<entt::entity>& driven = driver->second.driven;
        driven.erase(std::ranges::find(driven, stream.entity));
        driver->second.distinct -= std::ranges::count(driven, stream.entity) == 0 ? 1U : 0U;
    }
    if (std::byte* held = columns_[stream.type->index].find(stream.entity)) {
        stream.type->value->assign(held, blanks_[stream.type->index][0]);
    }
}

void InputBuffer::take(ClientId client, const InputPacket& packet) {
    for (const InputPacket::Entry& entry : packet.entries) {
        const entt::entity entity = population_->directory().resolve(entry.ref);
        const std::int64_t ahead = entry.tick - population_->tick();
        if (entity == entt::null || population_->owner_of(entity) != client) {
            ++drivers_[client].statistics.not_owned;
        } else if (ahead > window_ || ahead < -window_) {
            ++drivers_[client].statistics.out_of_window;
        } else if (Stream* stream = stream_for(entity, *entry.type, client); stream == nullptr) {
            ++drivers_[client].statistics.excess;
        } else if (ahead > 0) {
            Sample& sample =
                stream->ahead[static_cast<std::size_t>(entry.tick) % stream->ahead.size()];
            if (std::exchange(sample.tick, entry.tick) != entry.tick) {
                sample.lag = entry.lag;
                sample.value = packet.values[entry.value];
            } else if (sample.value != packet.values[entry.value]) {
                ++drivers_[client].statistics.excess;
            }
        }
    }
}

Result<> InputBuffer::set(entt::entity entity, detail::AnyValue input) {
    const Result<const schema::Type*> checked = check_input(*population_, entity, input);
    if (!checked) {
        return checked.error();
    }
    const schema::Type* type = *checked;
    if (population_->owner_of(entity) != ClientId::none) {
        return Error{Cause::not_permitted, "only its owner may give the entity " + type->name};
    }
    Stream& stream = *stream_for(entity, *type, ClientId::none);
    Sample& sample = stream.ahead[0];
    codec_.encode(type->root, input.data, sample.value,
                  [&](entt::entity named) { return population_->ref(named); });
    if (codec_.too_long() != nullptr) {
        sample.tick.reset();
        return schema::misfit_error(*codec_.too_long());
    }
    population_->warnings().misfits(codec_);
    sample.tick = population_->tick() + 1;
    for (const std::size_t press : type->presses) {
        if (static_cast<const std::byte*>(input.data)[press] != std::byte{0}) {
            stream.pressed.push_back(press);
        }
    }
    return {};
}

void InputBuffer::apply(Tick tick) {
    const entt::registry& registry = population_->registry();
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        Stream& stream = entry->second;
        if (!registry.valid(stream.entity) || registry.all_of<Despawning>(stream.entity) ||
            population_->owner_of(stream.entity) != stream.driver) {
            release(stream);
            entry = streams_.erase(entry);
        } else {
            apply(stream, tick);
            ++entry;
        }
    }
}

void InputBuffer::apply(Stream& stream, Tick tick) {
    Sample& due = stream.ahead[static_cast<std::size_t>(tick) % stream.ahead.size()];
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
    if (arrived || (stream.type->behaviour.repeats && tick - *stream.last.tick <= repeat_ticks_)) {
        codec_.decode(stream.type->root, stream.last.value, column.find(stream.entity),
                      [&](NetRef ref) { return population_->directory().resolve(ref); });
    }
    if (!arrived) {
        stream.type->release_presses(column.find(stream.entity));
    }
    for (const std::size_t press : stream.pressed) {
        column.find(stream.entity)[press] = std::byte{1};
    }
    stream.pressed.clear();
}

std::optional<double> InputBuffer::lag_of(entt::entity entity) const {
    std::optional<double> lag = lag_of_driven(entity);
    if (const auto owner = drivers_.find(population_->owner_of(entity)); owner != drivers_.end()) {
        for (const entt::entity driven : owner->second.driven) {
            lag = lag ? lag : lag_of_driven(driven);
        }
    }
    return lag;
}

std::optional<double> InputBuffer::lag_of_driven(entt::entity entity) const {
    for (const schema::Type& type : population_->catalog().inputs) {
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

} // namespace entangle::prediction
