#include "client/prediction/input_sender.hpp"

namespace entangle::client {
namespace {

/// The ticks to try when `count` did not fit. All repeats are given up before any unsent tick.
std::uint32_t fewer_ticks(std::uint32_t count, std::uint32_t unsent) {
    return std::max(count * 2 / 3, count > unsent ? unsent : 0);
}

} // namespace

void InputSender::start() {
    commands_ = {};
    rewinds_ = 0;
    presses_.clear();
}

void InputSender::change_schema(mapping::Adaptation* adaptation) {
    drop_lost_streams();
    streams_.clear();
    adaptation_ = adaptation;
    sights_.assign(history_depth(entities_->catalog()), {});
    presses_ = PressLog{sights_.size()};
}

void InputSender::adapt(const Stream& stream, Sample& sample) {
    if (adaptation_ != nullptr) [[unlikely]] {
        adaptation_->outbound().convert(adaptation_->leaving(*stream.type), sample.value,
                                        sample.adapted);
    }
}

bool InputSender::is_owned(entt::entity entity) const {
    return entities_->owner_of(entity) == *self_ && *self_ != ClientId::none &&
           entities_->ref(entity);
}

void InputSender::encode(const schema::Type& type, const void* input, schema::Value& value) {
    codec_.encode(type.root, input, value,
                  [&](entt::entity named) { return entities_->shared_ref(named); });
}

Result<> InputSender::set(entt::entity entity, detail::AnyValue input, const Sight& sight,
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
    if (type->is_written_by_owner()) {
        return Error{Cause::not_permitted,
                     type->name + " is written by its owner: write the component itself"};
    }
    return take(entity, *type, input.data, sight, max_bytes);
}

Result<> InputSender::take(entt::entity entity, const schema::Type& type, const void* input,
                           const Sight& sight, std::size_t max_bytes) {
    encode(type, input, value_);
    if (codec_.too_long() != nullptr) {
        return schema::misfit_error(*codec_.too_long());
    }
    if (adaptation_ != nullptr) [[unlikely]] {
        const mapping::TypeMapping& mapping = adaptation_->leaving(type);
        adaptation_->count_losses(type, input);
        if (mapping.to == nullptr) {
            // A game sets its inputs in every frame, and could do nothing about an error.
            return {};
        }
        adaptation_->outbound().convert(mapping, value_, adapted_);
    }
    if (const schema::Extent size = (adaptation_ != nullptr ? adapted_ : value_).size();
        wire::bytes_for(size.bits) + size.refs * 12 > max_bytes) {
        return Error{Cause::limit_exceeded,
                     type.name + " is larger than a quarter of a datagram, the limit for an input"};
    }
    auto stream = std::ranges::find_if(
        streams_, [&](const Stream& s) { return s.entity == entity && s.type == &type; });
    if (stream == streams_.end()) {
        stream =
            streams_.insert(stream, {entity, &type, columns_[type.index].has(entity),
                                     world::Objects{type}, std::vector<Sample>(sights_.size())});
    }
    type.value->assign(stream->latest[0], input);
    // By the tick, a reference's target may be confirmed or gone.
    stream->encoded_is_current = value_.refs.empty();
    std::swap(stream->encoded, value_);
    stream->presses.add(type, input, sight);
    type.release_presses(stream->latest[0]);
    sight_ = type.is_written_by_owner() ? sight_ : sight;
    warnings_->misfits(codec_);
    return {};
}

void InputSender::take_written(const Sight& sight, std::size_t max_bytes) {
    for (const world::Column& column : columns_) {
        if (!column.type().is_written_by_owner()) {
            continue;
        }
        for (const entt::entity entity : entities_->registry().view<AutonomousProxy>()) {
            const std::byte* written = is_owned(entity) ? column.find(entity) : nullptr;
            if (const Result<> taken = written != nullptr
                                           ? take(entity, column.type(), written, sight, max_bytes)
                                           : Result<>{};
                !taken) {
                warnings_->once(&column, nullptr, [&] {
                    return entities_->name_of(entity) + " is not updated: " + taken.error().message;
                });
                std::erase_if(streams_, [&](const Stream& stream) {
                    return stream.entity == entity && stream.type == &column.type();
                });
            }
        }
    }
}

void InputSender::put_back_written() {
    for (const Stream& stream : streams_) {
        if (std::byte* written = stream.type->is_written_by_owner()
                                     ? columns_[stream.type->index].find(stream.entity)
                                     : nullptr) {
            stream.type->value->assign(written, stream.latest[0]);
        }
    }
}

void InputSender::drop_lost_streams() {
    std::erase_if(streams_, [&](const Stream& stream) {
        const bool lost = !is_owned(stream.entity);
        if (stream.type->is_written_by_owner()) {
            return lost || !columns_[stream.type->index].has(stream.entity);
        }
        if (std::byte* input = lost ? columns_[stream.type->index].find(stream.entity) : nullptr) {
            stream.type->value->assign(input, blanks_[stream.type->index][0]);
        }
        return lost;
    });
}

void InputSender::null_dead_references() {
    for (const Stream& stream : streams_) {
        const auto null_in = [&](std::byte* input) {
            world::each_reference(stream.type->root, input, [&](entt::entity& named) {
                entities_->references().null_if_dead(named);
            });
        };
        null_in(stream.latest[0]);
        stream.presses.each_kept(null_in);
    }
}

InputSender::Sample& InputSender::begin_sample(Stream& stream, Tick tick) {
    stream.first_tick = std::min(stream.first_tick.value_or(tick), tick);
    Sample& sample = stream.samples[place_of(tick)];
    sample.tick = tick;
    sample.pressed = false;
    return sample;
}

void InputSender::sample(Tick tick, const Sight& sight) {
    drop_lost_streams();
    sights_[place_of(tick)] = std::exchange(sight_, std::nullopt).value_or(sight).rounded_for(tick);
    // A jump back repeats ticks. A press's tick names its spawns, so a second press waits if it
    // can.
    const bool had_press = presses_.count(tick) > 0;
    bool has_press = false;
    for (Stream& stream : streams_) {
        Sample& sample = begin_sample(stream, tick);
        const bool waits = had_press && stream.presses.skip_tick();
        std::byte* input = stream.latest[0];
        if (stream.presses.is_waiting()) {
            input = pressed_[stream.type->index][0];
            stream.type->value->assign(input, stream.latest[0]);
        }
        const auto [pressed, latched_sight] =
            waits ? world::PressLatch::Taken{} : stream.presses.move_into(*stream.type, input);
        if (latched_sight) {
            sights_[place_of(tick)] = latched_sight->rounded_for(tick);
        }
        if (std::exchange(stream.encoded_is_current, false) && !waits && !pressed) {
            std::swap(sample.value, stream.encoded);
        } else {
            encode(*stream.type, input, sample.value);
        }
        adapt(stream, sample);
        if (const NetRef ref =
                stream.unnamed.empty() ? NetRef{} : entities_->shared_ref(stream.entity)) {
            for (auto& [command, value] : std::exchange(stream.unnamed, {})) {
                command.ref = ref;
                commands_.add(command, value);
            }
        }
        stream.press_run = pressed ? stream.press_run + 1 : 0;
        if (pressed) {
            if (!std::exchange(has_press, true)) {
                presses_.add(tick);
            }
            sample.pressed = true;
        }
    }
    // Only now is the tick's sight known, which each press carries.
    for (Stream& stream : streams_) {
        if (const Sample& sample = stream.samples[place_of(tick)]; sample.pressed) {
            send_press(stream, tick, sent_value(sample));
        }
    }
}

void InputSender::send_press(Stream& stream, Tick tick, const schema::Value& input) {
    if (stream.press_run > 2 * entities_->catalog().tick_rate) {
        warnings_->once(stream.type, nullptr, [&] {
            return stream.type->name +
                   " has had a press in every tick for two seconds; a key that is held "
                   "should be a field, since late presses go on after its release";
        });
    }
    const Command command{Command::Kind::press,
                          entities_->shared_ref(stream.entity),
                          &sent_type(stream),
                          tick,
                          rewinds_,
                          sight_at(tick),
                          presses_.count(tick) - 1};
    if (commands_.size() + stream.unnamed.size() >= command_window) {
        warnings_->once("4,096 presses have yet to reach the server, so further ones are dropped");
    } else if (command.ref) {
        commands_.add(command, input);
    } else {
        stream.unnamed.emplace_back(command, input);
    }
}

std::optional<std::uint32_t> InputSender::press_for(entt::entity entity, Tick tick) const {
    bool has_input = false;
    bool is_pressed = false;
    for (const Stream& stream : streams_) {
        const Sample& sample = stream.samples[place_of(tick)];
        has_input |= stream.entity == entity;
        is_pressed |= stream.entity == entity && sample.tick == tick && sample.pressed;
    }
    const std::uint32_t count = presses_.count(tick);
    return count > 0 && (is_pressed || !has_input) ? std::optional{count - 1} : std::nullopt;
}

bool InputSender::may_apply_later(Tick tick, Tick confirmed) const {
    return commands_.may_apply_later(tick, confirmed) ||
           std::ranges::any_of(streams_, [&](const Stream& stream) {
               return std::ranges::any_of(
                   stream.unnamed, [&](const auto& press) { return press.first.tick == tick; });
           });
}

void InputSender::jump(Tick to, Tick confirmed, const Sight& sight) {
    drop_lost_streams();
    const bool is_back = to < entities_->tick();
    rewinds_ += is_back ? 1 : 0;
    if (is_back) {
        // A tick that is later skipped must not be sent with what it had the first time.
        for (Stream& stream : streams_) {
            for (Sample& sample : stream.samples) {
                sample.tick = sample.tick > to ? std::nullopt : sample.tick;
            }
        }
    }
    const Tick kept = is_back ? confirmed : std::max(entities_->tick(), confirmed);
    const Tick first = std::max(kept, to - std::ssize(sights_)) + 1;
    for (Tick tick = first; tick <= to; tick += 1) {
        sights_[place_of(tick)] = sight.rounded_for(tick);
        for (Stream& stream : streams_) {
            Sample& sample = begin_sample(stream, tick);
            encode(*stream.type, stream.latest[0], sample.value);
            adapt(stream, sample);
        }
    }
}

void InputSender::apply(Tick tick) {
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may set more inputs meanwhile.
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        const Stream& stream = streams_[index];
        const schema::Type& type = *stream.type;
        const world::Column& column = columns_[type.index];
        const Sample& sample = stream.samples[place_of(tick)];
        const auto resolve = [&](NetRef ref) { return entities_->directory().resolve(ref); };
        if (type.is_written_by_owner()) {
            if (std::byte* written = column.find(stream.entity); written && sample.tick == tick) {
                codec_.decode(type.root, sample.value, written, resolve);
            }
            continue;
        }
        if (!stream.had_component && (!stream.first_tick || tick < *stream.first_tick)) {
            column.storage().remove(stream.entity);
            continue;
        }
        // A new component is decoded first, so that signals see its value.
        std::byte* held = column.find(stream.entity);
        std::byte* input = held != nullptr ? held : firsts_[type.index][0];
        type.value->assign(input, blanks_[type.index][0]);
        if (sample.tick == tick) {
            codec_.decode(type.root, sample.value, input, resolve);
        }
        column.ensure(stream.entity, input);
    }
}

std::uint32_t InputSender::within_payload(std::int64_t ticks) const {
    return static_cast<std::uint32_t>(
        empty() ? 0 : std::clamp<std::int64_t>(ticks, 1, max_input_ticks(entities_->catalog())));
}

std::size_t InputSender::bits_for(std::int64_t ticks) {
    trial_.clear();
    write_ticks(trial_, within_payload(ticks), ~std::size_t{0});
    return trial_.size();
}

std::uint64_t InputSender::write(wire::BitWriter& out, CommandOutbox& commands, Ticks ticks,
                                 std::size_t max_bits) {
    const std::uint64_t mark = commands.write(out, max_bits / 2);
    const std::size_t start = out.size();
    const std::uint32_t unsent = within_payload(ticks.unsent);
    for (std::uint32_t count = within_payload(ticks.wanted); count > 0;
         count = fewer_ticks(count, unsent)) {
        // To fit, older ticks are given up first, and only then whole streams.
        write_ticks(out, count, count == 1 ? max_bits : ~std::size_t{0});
        if (out.size() <= max_bits) {
            return mark;
        }
        out.truncate(start);
    }
    put_input_ticks(out, {}, 0, {});
    return mark;
}

void InputSender::write_ticks(wire::BitWriter& out, std::uint32_t ticks, std::size_t max_bits) {
    const Tick newest = entities_->tick();
    written_sights_.clear();
    for (std::uint32_t age = 0; age < ticks; ++age) {
        written_sights_.push_back(sight_at(newest - age));
    }
    put_input_ticks(out, newest, rewinds_, written_sights_);
    // If not all streams fit, they take turns. A prime stride reaches each, and spreads its turns.
    constexpr std::size_t stride = 2'654'435'761;
    const std::size_t first = static_cast<std::size_t>(newest) % streams_.size() * stride;

    for (std::size_t index = 0; index < streams_.size(); ++index) {
        const Stream& stream = streams_[(first + index) % streams_.size()];
        written_values_.clear();
        for (Tick tick = newest;
             tick > newest - ticks && stream.samples[place_of(tick)].tick == tick; tick -= 1) {
            written_values_.push_back(&sent_value(stream.samples[place_of(tick)]));
        }
        const std::size_t before = out.size();
        if (const NetRef ref = entities_->shared_ref(stream.entity);
            ref && !written_values_.empty()) {
            put_input_stream(out, ref, sent_type(stream), written_values_, ticks);
        }
        if (out.size() >= max_bits) {
            out.truncate(before);
        }
    }
    put_end_of_inputs(out);
}

} // namespace entangle::client
