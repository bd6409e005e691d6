#include "world/step/tick_history.hpp"

#include "schema/blend.hpp"

namespace entangle::world {

void TickHistory::save(entt::entity entity, Tick tick) {
    const std::size_t place = place_of(tick);
    ticks_[place] = tick;
    jumps_[place] = false;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const Column& column = columns_[index];
        SavedColumn& saved = saved_[index];
        if (saved.present.empty() && column.has(entity)) {
            saved = {std::vector<bool>(ticks_.size()), Objects{column.type(), ticks_.size()}};
        }
        if (!saved.present.empty()) {
            saved.present[place] = column.has(entity);
        }
        if (const std::byte* object = column.find(entity)) {
            column.type().value->assign(saved.values[place], object);
        }
    }
}

void TickHistory::restore(entt::entity entity, Tick tick) const {
    for (std::size_t index = 0; has(tick) && index < columns_.size(); ++index) {
        if (had(index, tick)) {
            columns_[index].set(entity, value(index, tick));
        } else {
            columns_[index].storage().remove(entity);
        }
    }
}

bool TickHistory::sample(const schema::Type& type, double tick, std::byte* out) const {
    const auto found =
        std::ranges::find(columns_, &type, [](const Column& each) { return &each.type(); });
    const auto column = static_cast<std::size_t>(found - columns_.begin());
    const Tick later{static_cast<std::int64_t>(std::ceil(tick))};
    if (found == columns_.end() || found->is_tag() || !has(later)) {
        return true;
    }
    if (!had(column, later)) {
        return false;
    }
    type.value->assign(out, value(column, later));
    if (const Tick earlier = later - 1;
        !jumps_[place_of(later)] && has(earlier) && had(column, earlier)) {
        schema::blend(type, value(column, earlier), out, tick - static_cast<double>(earlier), out);
    }
    return true;
}

} // namespace entangle::world
