#include "prediction/input_format.hpp"

#include "prediction/clocks.hpp"

namespace entangle::prediction {

void InputPacket::parse(wire::BitReader& in, const schema::Catalog& catalog, Tick now) {
    entries.clear();
    values.clear();
    stamp = in.flag() ? std::optional{static_cast<std::uint16_t>(in.get(InputClock::stamp_bits))}
                      : std::nullopt;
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
                codec_.read(type.root, in, values.push());
            }
            entries.push_back({ref, &type, newest - age, lags[age], values.size() - 1});
        }
    }
}

Result<const schema::Type*> check_input(const world::Population& population, entt::entity entity,
                                        detail::AnyValue input) {
    const schema::Type* type = schema::find(population.catalog().inputs, input.type);
    if (type == nullptr) {
        return schema::not_registered(input.type_name, "an input");
    }
    if (!population.registry().valid(entity)) {
        return Error{Cause::unknown_entity,
                     "the entity that was given " + type->name + " does not exist"};
    }
    return type;
}

} // namespace entangle::prediction
