#include "prediction/input_sender.hpp"

namespace entangle::prediction {
namespace {

/// Older inputs than this would arrive too late anyway, even after a long update.
constexpr std::int64_t redundant_ticks = 12;

} // namespace

const schema::Value* InputSender::Stream::at(Tick tick) const {
    const Sample& sample = samples[static_cast<std::size_t>(tick) % samples.size()];
    return sample.tick == tick ? &sample.value : nullptr;
}

InputSender::InputSender(world::Population& population, std::size_t history)
    : population_{&population},
      columns_{world::columns_of(population.registry(), population.catalog().inputs)},
      blanks_{world::one_of_each(population.catalog().inputs)},
      spares_{world::one_of_each(population.catalog().inputs)},
      lags_(history) {}

bool InputSender::is_owned(entt::entity entity) const {
    return population_->owner_of(entity) == population_->self() &&
           population_->self() != ClientId::none && population_->ref(entity);
}

void InputSender::encode(const schema::Type& type, const void* input, schema::Value& value) {
    codec_.encode(type.root, input, value,
                  [&](entt::entity named) { return population_->shared_ref(named); });
}

Result<> InputSender::set(entt::entity entity, detail::AnyValue input, double view,
                          std::size_t max_bytes) {
    const Result<const schema::Type*> checked = check_input(*population_, entity, input);
    if (!checked) {
        return checked.error();
    }
    const schema::Type* type = *checked;
    if (!is_owned(entity)) {
        return Error{Cause::not_permitted,
                     "this client does not own the entity that it gave " + type->name};
    }
    encode(*type, input.data, value_);
    if (codec_.too_long() != nullptr) {
        return schema::misfit_error(*codec_.too_long());
    }
    if (wire::bytes_for(value_.bits.size()) + value_.refs.size() * 12 > max_bytes) {
        return Error{Cause::limit_exceeded,
                     type->name +
                         " is larger than a quarter of a datagram, the limit for an input"};
    }
    population_->warnings().misfits(codec_);
    auto stream = std::ranges::find_if(
        streams_, [&](const Stream& s) { return s.entity == entity && s.type == type; });
    if (stream == streams_.end()) {
        stream = streams_.insert(stream, {entity, type, columns_[type->index].has(entity)});
        stream->latest = world::Objects{*type};
        type->release_presses(stream->latest[0]);
        stream->samples.resize(lags_.size());
    }
    world::Objects& given = spares_[type->index];
    type->value->assign(given[0], input.data);
    for (const std::size_t press : type->presses) {
        given[0][press] |= stream->latest[0][press];
    }
    std::swap(stream->latest, given);
    view_ = view;
    return {};
}

void InputSender::sample(Tick tick, double view) {
    std::erase_if(streams_, [&](const Stream& stream) {
        if (std::byte* held = is_owned(stream.entity)
                                  ? nullptr
                                  : columns_[stream.type->index].find(stream.entity)) {
            stream.type->value->assign(held, blanks_[stream.type->index][0]);
        }
        return !is_owned(stream.entity);
    });
    const double lag =
        static_cast<double>(tick) - std::exchange(view_, std::nullopt).value_or(view);
    lags_[place_of(tick)] = static_cast<std::int32_t>(
        std::lround(std::clamp<double>(lag * lag_units_per_tick, 0, max_lag_units - 1)));
    for (Stream& stream : streams_) {
        stream.first = std::min(stream.first.value_or(tick), tick);
        stream.samples[place_of(tick)].tick = tick;
        encode(*stream.type, stream.latest[0], stream.samples[place_of(tick)].value);
        stream.type->release_presses(stream.latest[0]);
    }
}

void InputSender::apply(Tick tick) {
    for (const Stream& stream : streams_) {
        const world::Column& column = columns_[stream.type->index];
        if (!population_->registry().valid(stream.entity)) {
            continue;
        }
        if (!stream.had_component && (!stream.first || tick < *stream.first)) {
            column.storage().remove(stream.entity);
            continue;
        }
        column.set(stream.entity, blanks_[stream.type->index][0]);
        if (const schema::Value* value = stream.at(tick)) {
            codec_.decode(stream.type->root, *value, column.find(stream.entity),
                          [&](NetRef ref) { return population_->directory().resolve(ref); });
        }
    }
}

void InputSender::write(wire::BitWriter& out, Tick newest, Tick confirmed,
                        std::size_t max_bits) const {
    const std::size_t start = out.size();
    const std::size_t end = start + max_bits;
    auto ticks = static_cast<std::uint32_t>(
        streams_.empty() ? 0 : std::clamp<std::int64_t>(newest - confirmed, 1, redundant_ticks));
    for (; ticks > 0; ticks /= 2) {
        // Repeats are given up first, and only then whole entities.
        write_ticks(out, newest, ticks, ticks == 1 ? end : ~std::size_t{0});
        if (out.size() <= end) {
            return;
        }
        out.truncate(start);
    }
    wire::put_count(out, 0);
}

void InputSender::write_ticks(wire::BitWriter& out, Tick newest, std::uint32_t ticks,
                              std::size_t end) const {
    wire::put_count(out, ticks);
    out.put(static_cast<std::uint64_t>(newest) & wire::low_bits(input_tick_bits), input_tick_bits);
    std::int32_t previous = 0;
    for (std::uint32_t age = 0; age < ticks; ++age) {
        const std::int32_t lag = lags_[place_of(newest - age)];
        wire::put_count(out, wire::zigzag(lag - std::exchange(previous, lag)), 4);
    }
    // If not all fit, they take turns. A prime stride reaches each, and spreads its turns out.
    constexpr std::size_t stride = 2'654'435'761;
    const std::size_t first = static_cast<std::size_t>(newest) % streams_.size() * stride;
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        const std::size_t before = out.size();
        write_stream(out, streams_[(first + index) % streams_.size()], newest, ticks);
        if (out.size() >= end) {
            out.truncate(before);
        }
    }
    out.flag(false);
}

void InputSender::write_stream(wire::BitWriter& out, const Stream& stream, Tick newest,
                               std::uint32_t ticks) const {
    const NetRef ref = population_->shared_ref(stream.entity);
    std::uint32_t count = 0;
    while (count < ticks && stream.at(newest - count) != nullptr) {
        ++count;
    }
    if (!ref || count == 0) {
        return;
    }
    out.flag(true);
    schema::put_ref(out, ref);
    wire::put_count(out, stream.type->index);
    wire::put_count(out, ticks - count);
    for (std::uint32_t age = 0; age < count; ++age) {
        const schema::Value& value = *stream.at(newest - age);
        const bool differs = age == 0 || value != *stream.at(newest - age + 1);
        if (age > 0) {
            out.flag(differs);
        }
        if (differs) {
            schema::put_value(out, value);
        }
    }
}

} // namespace entangle::prediction
