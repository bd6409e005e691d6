#include "client/prediction/prediction_history.hpp"

namespace entangle::client {

void PredictionHistory::save(entt::entity entity, Tick tick) {
    const std::size_t place = place_of(tick);
    ticks_[place] = tick;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const world::Column& column = columns_[index];
        SavedColumn& saved = saved_[index];
        if (saved.present.empty() && column.has(entity)) {
            saved = {std::vector<bool>(ticks_.size()),
                     world::Objects{column.type(), ticks_.size()}};
        }
        if (!saved.present.empty()) {
            saved.present[place] = column.has(entity);
        }
        if (const std::byte* object = column.find(entity)) {
            column.type().value->assign(saved.values[place], object);
        }
    }
}

void PredictionHistory::restore(entt::entity entity, Tick tick) const {
    for (std::size_t index = 0; has(tick) && index < columns_.size(); ++index) {
        if (had(index, tick)) {
            columns_[index].set(entity, value(index, tick));
        } else {
            columns_[index].storage().remove(entity);
        }
    }
}

} // namespace entangle::client
