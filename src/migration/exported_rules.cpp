#include "migration/exported_rules.hpp"

namespace entangle::migration {
namespace {

/// Keeps the sum with any tick from overflowing.
constexpr std::uint64_t max_ticks_left = std::uint64_t{1} << 62U;

template <typename Component>
std::optional<Component> copy_of(entt::const_handle entity) {
    const Component* component = entity.try_get<Component>();
    return component != nullptr ? std::optional{*component} : std::nullopt;
}

} // namespace

ExportedRules ExportedRules::of(const world::EntityTable& table, entt::entity entity) {
    const entt::const_handle held{table.registry(), entity};
    ExportedRules rules{held.all_of<OwnerOnly>(), held.all_of<AlwaysRelevant>(),
                        copy_of<Rooms>(held), copy_of<Importance>(held)};
    if (const auto* expiry = held.try_get<Expiry>()) {
        rules.ticks_left =
            static_cast<std::uint64_t>(std::max(expiry->tick, table.tick()) - table.tick());
    }
    return rules;
}

void ExportedRules::write(wire::BitWriter& out) const {
    for (const bool present : {owner_only, always_relevant, rooms.has_value(),
                               importance.has_value(), ticks_left.has_value()}) {
        out.flag(present);
    }
    if (rooms) {
        wire::put_count(out, rooms->ids.size());
        for (const RoomId room : rooms->ids) {
            out.put(to_number(room), 32);
        }
    }
    if (importance) {
        out.put(std::bit_cast<std::uint32_t>(importance->weight), 32);
    }
    if (ticks_left) {
        wire::put_sized(out, *ticks_left);
    }
}

ExportedRules ExportedRules::read(wire::BitReader& in) {
    ExportedRules rules{in.flag(), in.flag()};
    const bool has_rooms = in.flag();
    const bool has_importance = in.flag();
    const bool expires = in.flag();
    if (has_rooms) {
        rules.rooms = {std::vector<RoomId>(wire::get_count(in, in.remaining() / 32))};
        for (RoomId& room : rules.rooms->ids) {
            room = static_cast<RoomId>(in.get(32));
        }
    }
    if (has_importance) {
        rules.importance = {std::bit_cast<float>(static_cast<std::uint32_t>(in.get(32)))};
    }
    if (expires) {
        rules.ticks_left = wire::get_sized<std::uint64_t>(in);
    }
    return rules;
}

void ExportedRules::apply(entt::handle entity, Tick now) const {
    set_or_remove(entity, owner_only ? std::optional{OwnerOnly{}} : std::nullopt);
    set_or_remove(entity, always_relevant ? std::optional{AlwaysRelevant{}} : std::nullopt);
    set_or_remove(entity, rooms);
    set_or_remove(entity, importance);
    set_or_remove(entity, range);
    const auto left = static_cast<std::int64_t>(std::min(ticks_left.value_or(0), max_ticks_left));
    set_or_remove(entity, ticks_left ? std::optional{Expiry{now + left}} : std::nullopt);
}

} // namespace entangle::migration
