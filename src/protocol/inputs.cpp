#include "protocol/inputs.hpp"

namespace entangle::protocol {
namespace {

constexpr unsigned input_tick_bits = 16;
/// A press may be as old as an outage is long.
constexpr unsigned press_tick_bits = 24;
constexpr unsigned command_number_bits = 16;
/// A lag, which is how far a drawn tick was behind an input's tick, is sent in these parts of a
/// tick.
constexpr double lag_units_per_tick = 64;
constexpr std::int32_t max_lag_units = 1 << 20;

/// Which of a `Sight`'s cases follows its view tick.
enum class Predicted : std::uint8_t { only_owned, nothing, at_a_tick };
/// A client that does not interpolate adds this.
constexpr std::uint64_t predicted_kinds = 3;

std::int32_t lag_units(Tick input, double drawn) {
    const double lag = (static_cast<double>(input) - drawn) * lag_units_per_tick;
    return static_cast<std::int32_t>(std::clamp<double>(lag, 0, max_lag_units));
}

double drawn_tick(Tick input, std::int64_t units) {
    return static_cast<double>(input) - static_cast<double>(units) / lag_units_per_tick;
}

/// `last_lag` is that of the sight before in the payload, or 0.
void put_sight(wire::BitWriter& out, const Sight& sight, Tick input, std::int32_t& last_lag) {
    const std::int32_t lag = lag_units(input, sight.tick);
    wire::put_count(out, wire::zigzag(lag - std::exchange(last_lag, lag)), 4);
    const Predicted without_tick = sight.predicts ? Predicted::only_owned : Predicted::nothing;
    wire::put_count(out, to_number(sight.predicted_tick ? Predicted::at_a_tick : without_tick) +
                             (sight.interpolates ? 0 : predicted_kinds));
    if (sight.predicted_tick) {
        wire::put_count(out, static_cast<std::uint64_t>(lag_units(input, *sight.predicted_tick)),
                        7);
    }
}

Sight get_sight(wire::BitReader& in, Tick input, std::int64_t& last_lag) {
    last_lag += wire::unzigzag(wire::get_count(in, std::uint64_t{2} * max_lag_units, 4));
    const std::uint64_t kind = wire::get_count(in, 2 * predicted_kinds - 1);
    const auto predicted = static_cast<Predicted>(kind % predicted_kinds);
    Sight sight{.tick = drawn_tick(input, last_lag),
                .predicts = predicted != Predicted::nothing,
                .interpolates = kind < predicted_kinds};
    if (predicted == Predicted::at_a_tick) {
        sight.predicted_tick = drawn_tick(input, wire::get_count(in, max_lag_units, 7));
    }
    return sight;
}

void put_tick(wire::BitWriter& out, Tick tick, unsigned bits) {
    out.put(static_cast<std::uint64_t>(tick) & wire::low_bits(bits), bits);
}

Tick get_tick(wire::BitReader& in, unsigned bits, Tick near) {
    return Tick{wire::expand(in.get(bits), bits, to_number(near))};
}

/// Writes each run of equal items as its length and then, by `put(index)`, its first item.
void put_runs(wire::BitWriter& out, std::size_t count, const auto& are_equal, const auto& put) {
    for (std::size_t first = 0, end = 0; first < count; first = end) {
        for (end = first + 1; end < count && are_equal(first, end);) {
            ++end;
        }
        wire::put_count(out, end - first - 1);
        put(first);
    }
}

} // namespace

Sight Sight::rounded_for(Tick input) const {
    // Each is rounded towards the tick whose unblended fields were drawn.
    const auto within_reach = [&](double units) {
        return drawn_tick(input, lag_units(input, units / lag_units_per_tick));
    };
    Sight rounded{.tick = within_reach(std::floor(tick * lag_units_per_tick)),
                  .predicts = predicts,
                  .interpolates = interpolates};
    if (predicts && predicted_tick) {
        rounded.predicted_tick = within_reach(std::ceil(*predicted_tick * lag_units_per_tick));
    }
    return rounded;
}

Sight Sight::later_by(std::int64_t ticks) const {
    const auto shift = static_cast<double>(ticks);
    return {tick + shift, predicted_tick ? std::optional{*predicted_tick + shift} : std::nullopt,
            predicts, interpolates};
}

void put_stamp(wire::BitWriter& out, std::optional<std::uint16_t> stamp) {
    out.flag(stamp.has_value());
    if (stamp) {
        out.put(*stamp, stamp_bits);
    }
}

void put_command(wire::BitWriter& out, std::uint64_t number, std::optional<std::uint64_t> previous,
                 const Command& command, const schema::Value& input) {
    out.flag(true);
    if (previous) {
        wire::put_count(out, wire::zigzag(static_cast<std::int32_t>(number - *previous - 1)));
    } else {
        out.put(number & wire::low_bits(command_number_bits), command_number_bits);
    }
    wire::put_count(out, to_number(command.kind));
    schema::put_ref(out, command.ref);
    if (command.kind == Command::Kind::press) {
        wire::put_count(out, command.type->index);
        put_tick(out, command.tick, press_tick_bits);
        wire::put_count(out, command.rewinds);
        if (command.rewinds > 0) {
            wire::put_count(out, command.repeats);
        }
        std::int32_t lag = 0;
        put_sight(out, command.sight, command.tick, lag);
        schema::put_value(out, input);
    }
}

void put_input_ticks(wire::BitWriter& out, Tick newest, std::uint32_t rewinds,
                     std::span<const Sight> sights) {
    out.flag(false);
    wire::put_count(out, sights.size());
    if (sights.empty()) {
        return;
    }
    put_tick(out, newest, input_tick_bits);
    wire::put_count(out, rewinds);
    std::int32_t lag = 0;
    put_runs(
        out, sights.size(), [&](std::size_t a, std::size_t b) { return sights[a] == sights[b]; },
        [&](std::size_t age) {
            put_sight(out, sights[age], newest - static_cast<std::int64_t>(age), lag);
        });
}

void put_input_stream(wire::BitWriter& out, NetRef ref, const schema::Type& type,
                      std::span<const schema::Value* const> values, std::uint32_t ticks) {
    ENTANGLE_ASSERT(!values.empty() && values.size() <= ticks,
                    "a stream has the newest tick, and none that its payload lacks");
    out.flag(true);
    schema::put_ref(out, ref);
    wire::put_count(out, type.index);
    wire::put_count(out, ticks - values.size());
    put_runs(
        out, values.size(), [&](std::size_t a, std::size_t b) { return *values[a] == *values[b]; },
        [&](std::size_t age) { schema::put_value(out, *values[age]); });
}

std::int64_t InputPacket::NumberedCommand::number_near(std::int64_t near) const {
    return wire::expand(static_cast<std::uint64_t>(number) & wire::low_bits(command_number_bits),
                        command_number_bits, near);
}

void InputPacket::parse(wire::BitReader& in, const schema::Catalog& catalog, Tick now,
                        std::size_t max_driven) {
    is_cut = false;
    commands.clear();
    sights.clear();
    runs.clear();
    values.clear();
    stamp =
        in.flag() ? std::optional{static_cast<std::uint16_t>(in.get(stamp_bits))} : std::nullopt;
    while (in.flag() && !in.failed()) {
        parse_command(in, catalog, now);
    }
    const std::uint32_t ticks =
        wire::get_count(in, catalog.inputs.empty() ? 0 : max_input_ticks(catalog));
    if (ticks == 0) {
        return;
    }
    newest = get_tick(in, input_tick_bits, now);
    rewinds = wire::get_count(in, wire::low_bits(32));
    for (std::int64_t lag = 0; sights.size() < ticks && !in.failed();) {
        const std::size_t count = wire::get_count(in, ticks - sights.size() - 1) + 1;
        sights.insert(sights.end(), count, get_sight(in, newest - std::ssize(sights), lag));
    }
    // A client does not know the limit, so a few streams too many must not cost it the others.
    constexpr std::uint64_t spare_streams = 8;
    const std::uint64_t streams = std::min<std::uint64_t>(max_driven, in.remaining());
    const std::uint64_t max_runs =
        (streams * catalog.inputs.size() + spare_streams) * max_input_ticks(catalog);
    while (in.flag() && !in.failed()) {
        if (runs.size() >= max_runs) {
            is_cut = true;
            in.skip(in.remaining());
            return;
        }
        parse_stream(in, catalog);
    }
}

void InputPacket::parse_command(wire::BitReader& in, const schema::Catalog& catalog, Tick now) {
    NumberedCommand command;
    command.number = commands.empty() ? static_cast<std::int64_t>(in.get(command_number_bits))
                                      : commands.back().number + 1 +
                                            wire::unzigzag(wire::get_count(in, 2 * command_window));
    command.kind =
        static_cast<Command::Kind>(wire::get_count(in, to_number(Command::Kind::stop_predicting)));
    command.ref = schema::get_ref(in);
    if (command.kind == Command::Kind::press) {
        if (catalog.inputs.empty()) {
            in.fail();
            return;
        }
        command.type = &catalog.inputs[wire::get_count(in, catalog.inputs.size() - 1)];
        command.tick = get_tick(in, press_tick_bits, now);
        command.rewinds = wire::get_count(in, wire::low_bits(32));
        // Only a jump back repeats a tick.
        command.repeats = command.rewinds > 0 ? wire::get_count(in, command.rewinds) : 0;
        std::int64_t lag = 0;
        command.sight = get_sight(in, command.tick, lag);
        command.value = parse_value(in, *command.type);
    }
    commands.push_back(command);
}

void InputPacket::parse_stream(wire::BitReader& in, const schema::Catalog& catalog) {
    const NetRef ref = schema::get_ref(in);
    const schema::Type& type = catalog.inputs[wire::get_count(in, catalog.inputs.size() - 1)];
    const auto ticks = static_cast<std::uint32_t>(sights.size());
    const std::uint32_t end = ticks - wire::get_count(in, ticks - 1);
    for (std::uint32_t age = 0; age < end && !in.failed(); age += runs.back().count) {
        const std::uint32_t count = wire::get_count(in, end - age - 1) + 1;
        runs.push_back({ref, &type, age, count, parse_value(in, type)});
    }
}

std::size_t InputPacket::parse_value(wire::BitReader& in, const schema::Type& type) {
    codec_.read(type.root, in, values.push_recycled());
    return values.size() - 1;
}

} // namespace entangle::protocol
