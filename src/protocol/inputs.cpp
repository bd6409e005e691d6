#include "protocol/inputs.hpp"

namespace entangle::protocol {

void put_stamp(wire::BitWriter& out, std::optional<std::uint16_t> stamp) {
    out.flag(stamp.has_value());
    if (stamp) {
        out.put(*stamp, stamp_bits);
    }
}

void put_input_ticks(wire::BitWriter& out, Tick newest, std::span<const std::int32_t> lags) {
    ENTANGLE_ASSERT(lags.size() <= max_input_ticks, "a payload has no more ticks than are read");
    wire::put_count(out, lags.size());
    if (!lags.empty()) {
        out.put(static_cast<std::uint64_t>(newest) & wire::low_bits(input_tick_bits),
                input_tick_bits);
    }
    for (std::int32_t previous = 0; const std::int32_t lag : lags) {
        wire::put_count(out, wire::zigzag(lag - std::exchange(previous, lag)), 4);
    }
}

void put_input_stream(wire::BitWriter& out, NetRef ref, const schema::Type& type,
                      std::span<const schema::Value* const> values, std::uint32_t ticks) {
    ENTANGLE_ASSERT(!values.empty() && values.size() <= ticks,
                    "a stream has the newest tick, and none that its payload lacks");
    out.flag(true);
    schema::put_ref(out, ref);
    wire::put_count(out, type.index);
    wire::put_count(out, ticks - values.size());
    schema::put_value(out, *values[0]);
    // An input that equals the next newer one takes one bit.
    for (std::size_t age = 1; age < values.size(); ++age) {
        const bool differs = *values[age] != *values[age - 1];
        out.flag(differs);
        if (differs) {
            schema::put_value(out, *values[age]);
        }
    }
}

void InputPacket::parse(wire::BitReader& in, const schema::Catalog& catalog, Tick now) {
    entries.clear();
    values.clear();
    stamp =
        in.flag() ? std::optional{static_cast<std::uint16_t>(in.get(stamp_bits))} : std::nullopt;
    const std::uint32_t ticks = wire::get_count(in, catalog.inputs.empty() ? 0 : max_input_ticks);
    if (ticks == 0) {
        return;
    }
    const Tick newest{
        wire::expand(in.get(input_tick_bits), input_tick_bits, static_cast<std::int64_t>(now))};
    std::array<double, max_input_ticks> lags{};
    for (std::int64_t units = 0; double& lag : std::span{lags}.first(ticks)) {
        units += wire::unzigzag(wire::get_count(in, std::uint64_t{2} * max_lag_units, 4));
        lag = static_cast<double>(units) / lag_units_per_tick;
    }
    while (in.flag() && !in.failed()) {
        const NetRef ref = schema::get_ref(in);
        const schema::Type& type = catalog.inputs[wire::get_count(in, catalog.inputs.size() - 1)];
        const std::uint32_t count = ticks - wire::get_count(in, ticks - 1);
        for (std::uint32_t age = 0; age < count && !in.failed(); ++age) {
            if (age == 0 || in.flag()) {
                codec_.read(type.root, in, values.push_recycled());
            }
            entries.push_back({ref, &type, newest - age, lags[age], values.size() - 1});
        }
    }
}

} // namespace entangle::protocol
