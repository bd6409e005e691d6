#include "server/simulation/input_buffer.hpp"

#include "schema/blend.hpp"

namespace entangle::server {
namespace {

/// A key that is pressed in more ticks in a row than this is being held.
constexpr std::int64_t max_press_run = 6;
/// A queue of presses that has grown past this is freed once it is empty.
constexpr std::size_t usual_presses = 32;

} // namespace

InputBuffer::Stream* InputBuffer::stream_for(entt::entity entity, const schema::Type& type,
                                             ClientId driver) {
    const auto found = streams_.find(StreamKey{entity, type.index});
    if (found != streams_.end() && found->second.driver == driver) {
        return &found->second;
    }
    if (std::as_const(entities_->registry()).all_of<Ghost>(entity)) {
        return nullptr;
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
    Stream& stream = streams_[StreamKey{entity, type.index}] = {entity, &type, driver};
    stream.upcoming.resize(driver == ClientId::none ? 1 : static_cast<std::size_t>(max_ahead_));
    return &stream;
}

void InputBuffer::end_stream(const Stream& stream) {
    if (const auto driver = drivers_.find(stream.driver); driver != drivers_.end()) {
        std::vector<entt::entity>& driven = driver->second.driven;
        ENTANGLE_ASSERT(std::ranges::count(driven, stream.entity) > 0,
                        "a driver lists the entity of each of its streams");
        driven.erase(std::ranges::find(driven, stream.entity));
        driver->second.last_loss = entities_->tick();
        driver->second.waiting_presses -= stream.waiting.size();
        driver->second.entity_count -= std::ranges::count(driven, stream.entity) == 0 ? 1U : 0U;
    }
    if (std::byte* input = columns_[stream.type->index].find(stream.entity);
        input != nullptr && !stream.type->is_written_by_owner()) {
        stream.type->value->assign(input, blanks_[stream.type->index][0]);
    }
}

InputBuffer::Stream* InputBuffer::admit(ClientId client, NetRef ref, const schema::Type& type,
                                        std::uint32_t times) {
    const entt::entity entity = entities_->directory().resolve(ref);
    if (entity == entt::null || entities_->owner_of(entity) != client) {
        drivers_[client].statistics.not_owned += times;
        return nullptr;
    }
    Stream* stream = stream_for(entity, type, client);
    drivers_[client].statistics.excess += stream == nullptr ? times : 0;
    return stream;
}

bool InputBuffer::take(ClientId client, const InputPacket& packet) {
    if (!packet.commands.empty()) {
        drivers_[client].commands.take(packet, [&](const Command& command, schema::Value& input) {
            take_command(client, command, input);
        });
    }
    if (!packet.runs.empty()) {
        drivers_[client].rewinds = std::max(drivers_[client].rewinds, packet.rewinds);
    }
    if (packet.is_cut) {
        ++drivers_[client].statistics.excess;
    }
    ++packets_;
    bool is_repeat = false;
    for (const InputPacket::Run& run : packet.runs) {
        const std::int64_t ahead = packet.newest - run.age - entities_->tick();
        if (std::abs(ahead) > max_ahead_ || packet.rewinds != drivers_[client].rewinds) {
            drivers_[client].statistics.out_of_window += run.count;
        } else if (Stream* stream = admit(client, run.ref, *run.type, run.count)) {
            // A stream counts once in a packet, which bounds the work that a packet can cause.
            const bool is_known = std::exchange(stream->packet, packets_) == packets_;
            is_repeat = is_known && (run.age == 0 || is_repeat);
            if (is_repeat) {
                drivers_[client].statistics.excess += run.count;
            } else {
                take_run(*stream, packet, run);
            }
        }
    }
    return !packet.commands.empty();
}

void InputBuffer::take_run(Stream& stream, const InputPacket& packet, const InputPacket::Run& run) {
    const schema::Value& input = packet.values[run.value];
    if (entities_->tick() - leads_since_ > max_ahead_) {
        leads_ = {0, leads_[0]};
        leads_since_ = entities_->tick();
    }
    leads_[0] = std::max(leads_[0], packet.newest - entities_->tick());
    for (std::uint32_t age = run.age; age < run.age + run.count; ++age) {
        const Tick tick = packet.newest - age;
        // A late input is not counted: most are repeats, and `apply` has counted the rest as
        // missing.
        const bool is_late = tick <= entities_->tick();
        if (is_late &&
            (stream.last.tick ? stream.last.tick : drivers_[stream.driver].last_loss) >= tick) {
            return;
        }
        Sample& sample = is_late ? stream.last : stream.sample_for(tick);
        if (sample.tick != tick || sample.rewinds != packet.rewinds) {
            sample.tick = tick;
            sample.rewinds = packet.rewinds;
            sample.sight = packet.sights[age];
            sample.value = input;
        } else if (sample.value != input) {
            ++drivers_[stream.driver].statistics.excess;
        }
    }
}

void InputBuffer::take_command(ClientId client, const Command& command, schema::Value& input) {
    Driver& driver = drivers_[client];
    if (command.kind != Command::Kind::press) {
        if (!requests_->set(client, command.ref, command.kind == Command::Kind::predict)) {
            ++driver.statistics.excess;
            warnings_->once(requests_, nullptr, [&] {
                return "client " + std::to_string(to_number(client)) + " predicts " +
                       entities_->name_of(entities_->directory().resolve(command.ref)) +
                       ", which is one more than ServerLimits::max_predicted_entities allows, so "
                       "it may roll back";
            });
        }
        return;
    }
    driver.rewinds = std::max(driver.rewinds, command.rewinds);
    const std::int64_t number = driver.commands.next();
    if (number < driver.used.taken && std::ranges::count(driver.used.waiting, number) == 0) {
        return;
    }
    if (driver.waiting_presses >= command_window) {
        ++driver.statistics.excess;
    } else if (Stream* stream = admit(client, command.ref, *command.type, 1)) {
        if (stream->waiting.empty() && stream->waiting.capacity() > usual_presses) {
            stream->waiting = {};
        }
        ++driver.waiting_presses;
        Sample& press = stream->waiting.push_recycled();
        press.tick = command.tick;
        press.rewinds = command.rewinds;
        press.repeats = command.repeats;
        press.number = static_cast<std::uint32_t>(number);
        press.sight = command.sight;
        std::swap(press.value, input);
    }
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
    Stream* found = stream_for(entity, *type, ClientId::none);
    if (found == nullptr) {
        return Error{Cause::not_permitted, "a ghost cannot be given " + type->name};
    }
    Stream& stream = *found;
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

void InputBuffer::apply(Tick tick, const entt::sparse_set* only) {
    const entt::registry& registry = entities_->registry();
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        Stream& stream = entry->second;
        if (!registry.valid(stream.entity) || registry.all_of<Despawning>(stream.entity) ||
            entities_->owner_of(stream.entity) != stream.driver) {
            end_stream(stream);
            entry = streams_.erase(entry);
        } else {
            if (only == nullptr || only->contains(stream.entity)) {
                apply(stream, tick);
            }
            ++entry;
        }
    }
    // Only now, since the game's listeners may set inputs and kick clients.
    for (const FirstInput& first : std::exchange(first_inputs_, {})) {
        first.column->set(first.entity, first.value[0]);
    }
}

std::byte* InputBuffer::blank_input(const Stream& stream) {
    const world::Column& column = columns_[stream.type->index];
    if (!column.has(stream.entity)) {
        return first_inputs_
            .emplace_back(FirstInput{&column, stream.entity, world::Objects{*stream.type}})
            .value[0];
    }
    column.set(stream.entity, blanks_[stream.type->index][0]);
    return column.find(stream.entity);
}

const InputBuffer::Sample* InputBuffer::take_press(Stream& stream, Driver& driver,
                                                   Tick tick) const {
    if (stream.waiting.empty()) {
        return nullptr;
    }
    const Sample& press = stream.waiting.front();
    const Tick given = press.tick.value_or(tick);
    // A press is not kept waiting by a clock that has run far ahead, or has since jumped back.
    if (given > tick && given - tick <= max_ahead_ && press.rewinds == driver.rewinds) {
        return nullptr;
    }
    stream.press_run =
        std::exchange(stream.last_press, given) == given - 1 ? stream.press_run + 1 : 1;
    stream.waiting.pop();
    --driver.waiting_presses;
    return &press;
}

void InputBuffer::decode(const Stream& stream, const Sample& sample, std::byte* input) {
    codec_.decode(stream.type->root, sample.value, input,
                  [&](NetRef ref) { return entities_->directory().resolve(ref); });
}

/// A press comes with the whole input that it was given in, since the other fields say what it
/// means. If the tick's input has not arrived, the last one is repeated for a while.
void InputBuffer::apply(Stream& stream, Tick tick) {
    const auto found = drivers_.find(stream.driver);
    Driver* driver = found == drivers_.end() ? nullptr : &found->second;
    // An input from before a jump back is void, also once its client has left.
    const std::uint32_t rewinds = driver != nullptr ? driver->rewinds : stream.last.rewinds;
    if (Sample& due = stream.sample_for(tick); due.tick == tick && due.rewinds >= rewinds) {
        std::swap(stream.last, due);
    }
    const Sample* press = driver != nullptr ? take_press(stream, *driver, tick) : nullptr;
    // The late presses of a held key ride on fresh input, or all input would lag until its release.
    const bool rides =
        press != nullptr && stream.press_run > max_press_run && stream.last.tick > press->tick;
    const Sample& sample = press != nullptr && !rides ? *press : stream.last;
    if (!sample.tick) {
        // All that the stream has had is a press from far ahead, which stands in for nothing.
        if (std::exchange(stream.given, std::nullopt)) {
            blank_input(stream);
        }
        return;
    }
    const Tick given = *sample.tick;
    if (driver != nullptr) {
        ++(given == tick ? driver->statistics.applied : driver->statistics.missing);
    }
    // The inputs of a client that has left still run out.
    if (stream.driver != ClientId::none) {
        stream.given = {&sample == press ? sample.sight : sample.sight.later_by(tick - given),
                        press != nullptr ? stream.last_press : tick, press != nullptr,
                        stream.driver, press != nullptr ? press->repeats : 0};
    }
    if (stream.type->is_written_by_owner()) {
        write_component(stream, sample);
        return;
    }
    std::byte* input = blank_input(stream);
    if (rides) {
        decode(stream, *press, input);
        stream.presses.add(*stream.type, input);
    }
    if (press != nullptr || given == tick ||
        (stream.type->behaviour.repeats && tick - given <= repeat_ticks_)) {
        decode(stream, sample, input);
    }
    if (&sample != press) {
        stream.type->release_presses(input);
    }
    // What a press of the server's own game latches has not been through the wire.
    if (stream.presses.move_into(*stream.type, input).sight) {
        schema::round_to_wire(*stream.type, false, input, [](const schema::Leaf&) {});
    }
    // A press that is its stream's first input stands in for the next, as any other would.
    if (!stream.last.tick && given <= tick) {
        stream.last = sample;
    }
}

/// The server's game decides whether the entity has the component. Without a new value, the
/// component stays as it is. Decoding keeps each field within its range.
void InputBuffer::write_component(Stream& stream, const Sample& sample) {
    if (std::byte* component = columns_[stream.type->index].find(stream.entity);
        component != nullptr && std::exchange(stream.last_written, sample.tick) != sample.tick) {
        decode(stream, sample, component);
    }
}

std::optional<InputBuffer::Given> InputBuffer::given_for(entt::entity entity) const {
    std::optional<Given> best;
    prefer_given(entity, best);
    if (const auto owner = drivers_.find(entities_->owner_of(entity));
        !best && owner != drivers_.end()) {
        for (const entt::entity driven : owner->second.driven) {
            prefer_given(driven, best);
        }
    }
    return best;
}

void InputBuffer::prefer_given(entt::entity entity, std::optional<Given>& best) const {
    for (const schema::Type& type : entities_->catalog().inputs) {
        const auto found = streams_.find(StreamKey{entity, type.index});
        const std::optional<Given> given =
            found != streams_.end() ? found->second.given : std::nullopt;
        if (given && (!best || (given->pressed && !best->pressed))) {
            best = given;
        }
    }
}

std::span<const entt::entity> InputBuffer::driven_by(ClientId client) const {
    const auto found = drivers_.find(client);
    return found == drivers_.end() ? std::span<const entt::entity>{} : found->second.driven;
}

std::optional<InputBuffer::Used> InputBuffer::used_since(ClientId client,
                                                         std::int64_t first) const {
    const auto driver = drivers_.find(client);
    const std::int64_t next = driver == drivers_.end() ? 0 : driver->second.commands.next();
    Used used{next - first};
    for (const entt::entity entity : driven_by(client)) {
        for (const schema::Type& type : entities_->catalog().inputs) {
            const auto stream = streams_.find(StreamKey{entity, type.index});
            for (std::size_t index = 0;
                 stream != streams_.end() && index < stream->second.waiting.size(); ++index) {
                used.waiting.push_back(
                    wire::expand(stream->second.waiting[index].number, 32, next) - first);
            }
        }
    }
    const auto is_earlier = [](std::int64_t number) { return number < 0; };
    return is_earlier(used.taken) || std::ranges::any_of(used.waiting, is_earlier)
               ? std::nullopt
               : std::optional{used};
}

void InputBuffer::end_streams(const entt::sparse_set& entities) {
    for (auto entry = streams_.begin(); entry != streams_.end();) {
        if (entities.contains(entry->second.entity)) {
            end_stream(entry->second);
            entry = streams_.erase(entry);
        } else {
            ++entry;
        }
    }
}

InputStatistics InputBuffer::statistics(ClientId client) const {
    const auto found = drivers_.find(client);
    return found == drivers_.end() ? InputStatistics{} : found->second.statistics;
}

} // namespace entangle::server
