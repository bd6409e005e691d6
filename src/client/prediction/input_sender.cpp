#include "client/prediction/input_sender.hpp"

namespace entangle::client {

bool InputSender::is_owned(entt::entity entity) const {
    return entities_->owner_of(entity) == *self_ && *self_ != ClientId::none &&
           entities_->ref(entity);
}

void InputSender::encode(const schema::Type& type, const void* input, schema::Value& value) {
    codec_.encode(type.root, input, value,
                  [&](entt::entity named) { return entities_->shared_ref(named); });
}

Result<> InputSender::set(entt::entity entity, detail::AnyValue input, double view_tick,
                          std::size_t max_bytes) {
    const Result<const schema::Type*> checked = entities_->check_input(entity, input);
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
    auto stream = std::ranges::find_if(
        streams_, [&](const Stream& s) { return s.entity == entity && s.type == type; });
    if (stream == streams_.end()) {
        stream =
            streams_.insert(stream, {entity, type, columns_[type->index].has(entity),
                                     world::Objects{*type}, std::vector<Sample>(lags_.size())});
    }
    type->value->assign(stream->latest[0], input.data);
    // By the tick, a reference's target may be confirmed or gone, and earlier presses join in.
    stream->encoded_is_current = value_.refs.empty() && stream->presses.empty();
    std::swap(stream->encoded, value_);
    stream->presses.add(*type, input.data);
    view_tick_ = view_tick;
    warnings_->misfits(codec_);
    return {};
}

void InputSender::sample(Tick tick, double view_tick) {
    // An entity that is no longer this client's is left with a blank input.
    std::erase_if(streams_, [&](const Stream& stream) {
        const bool lost = !is_owned(stream.entity);
        if (std::byte* input = lost ? columns_[stream.type->index].find(stream.entity) : nullptr) {
            stream.type->value->assign(input, blanks_[stream.type->index][0]);
        }
        return lost;
    });
    const double lag =
        static_cast<double>(tick) - std::exchange(view_tick_, std::nullopt).value_or(view_tick);
    lags_[place_of(tick)] = static_cast<std::int32_t>(
        std::lround(std::clamp<double>(lag * lag_units_per_tick, 0, max_lag_units - 1)));
    for (Stream& stream : streams_) {
        stream.first_tick = std::min(stream.first_tick.value_or(tick), tick);
        Sample& sample = stream.samples[place_of(tick)];
        sample.tick = tick;
        stream.presses.move_into(stream.latest[0]);
        if (std::exchange(stream.encoded_is_current, false)) {
            std::swap(sample.value, stream.encoded);
        } else {
            encode(*stream.type, stream.latest[0], sample.value);
        }
        stream.type->release_presses(stream.latest[0]);
    }
}

void InputSender::apply(Tick tick) {
    for (const Stream& stream : streams_) {
        const world::Column& column = columns_[stream.type->index];
        if (!entities_->registry().valid(stream.entity)) {
            continue;
        }
        if (!stream.had_component && (!stream.first_tick || tick < *stream.first_tick)) {
            column.storage().remove(stream.entity);
            continue;
        }
        column.set(stream.entity, blanks_[stream.type->index][0]);
        if (const Sample& sample = stream.samples[place_of(tick)]; sample.tick == tick) {
            codec_.decode(stream.type->root, sample.value, column.find(stream.entity),
                          [&](NetRef ref) { return entities_->directory().resolve(ref); });
        }
    }
}

void InputSender::write(wire::BitWriter& out, Tick confirmed, std::size_t max_bits) const {
    // Older inputs than this would arrive too late anyway, even after a long update.
    constexpr std::int64_t max_repeats = 12;
    const std::size_t start = out.size();
    auto ticks = static_cast<std::uint32_t>(
        empty() ? 0 : std::clamp<std::int64_t>(entities_->tick() - confirmed, 1, max_repeats));
    for (; ticks > 0; ticks /= 2) {
        // To fit, older ticks are given up first, and only then whole streams.
        write_ticks(out, ticks, ticks == 1 ? max_bits : ~std::size_t{0});
        if (out.size() <= max_bits) {
            return;
        }
        out.truncate(start);
    }
    put_input_ticks(out, {}, {});
}

void InputSender::write_ticks(wire::BitWriter& out, std::uint32_t ticks,
                              std::size_t max_bits) const {
    const Tick newest = entities_->tick();
    std::array<std::int32_t, max_input_ticks> lags{};
    for (std::uint32_t age = 0; age < ticks; ++age) {
        lags[age] = lags_[place_of(newest - age)];
    }
    put_input_ticks(out, newest, std::span{lags}.first(ticks));
    // If not all streams fit, they take turns. A prime stride reaches each, and spreads its turns.
    constexpr std::size_t stride = 2'654'435'761;
    const std::size_t first = static_cast<std::size_t>(newest) % streams_.size() * stride;
    std::array<const schema::Value*, max_input_ticks> values{};
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        const Stream& stream = streams_[(first + index) % streams_.size()];
        std::uint32_t count = 0;
        for (; count < ticks && stream.samples[place_of(newest - count)].tick == newest - count;
             ++count) {
            values[count] = &stream.samples[place_of(newest - count)].value;
        }
        const std::size_t before = out.size();
        if (const NetRef ref = entities_->shared_ref(stream.entity); ref && count > 0) {
            put_input_stream(out, ref, *stream.type, std::span{values}.first(count), ticks);
        }
        if (out.size() >= max_bits) {
            out.truncate(before);
        }
    }
    put_end_of_inputs(out);
}

} // namespace entangle::client
