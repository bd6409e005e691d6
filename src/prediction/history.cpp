#include "prediction/history.hpp"

namespace entangle::prediction {

History::History(std::span<const world::Column> columns, std::size_t depth)
    : columns_{columns}, ticks_(depth), lines_(columns.size()) {}

void History::save(entt::entity entity, Tick tick) {
    const std::size_t place = place_of(tick);
    ticks_[place] = tick;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const world::Column& column = columns_[index];
        Line& line = lines_[index];
        if (line.present.empty() && column.has(entity)) {
            line = {std::vector<bool>(ticks_.size()), world::Objects{column.type(), ticks_.size()}};
        }
        if (!line.present.empty()) {
            line.present[place] = column.has(entity);
        }
        if (const std::byte* object = column.find(entity)) {
            column.type().value->assign(line.values[place], object);
        }
    }
}

bool History::had(std::size_t column, Tick tick) const {
    return !lines_[column].present.empty() && lines_[column].present[place_of(tick)];
}

void History::restore(entt::entity entity, Tick tick) const {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        if (had(index, tick)) {
            columns_[index].set(entity, value(index, tick));
        } else {
            columns_[index].storage().remove(entity);
        }
    }
}

std::optional<RollbackReport> Judge::compare(const std::byte* predicted,
                                             const replication::Mirror& mirror,
                                             const schema::Layout::Part& part) {
    for (const schema::Leaf& leaf : part.type->leaves) {
        std::array<wire::Lane, wire::Scalar::max_lanes> lanes{};
        leaf.scalar.quantise(predicted, lanes.data());
        const wire::Lane* confirmed = &mirror.lanes[part.first_lane + leaf.first_lane];
        if (!std::equal(confirmed, confirmed + leaf.scalar.lane_count(), lanes.begin())) {
            return RollbackReport{.field = leaf.path,
                                  .predicted = leaf.scalar.to_text(lanes.data()),
                                  .confirmed = leaf.scalar.to_text(confirmed)};
        }
    }
    const auto same_entity = [&](NetRef a, NetRef b) {
        return population_->directory().resolve(a) == population_->directory().resolve(b);
    };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *mirror.layout->parcels[place].node;
        const schema::Value& confirmed = mirror.parcels[place];
        codec_.encode(node, predicted, value_,
                      [&](entt::entity entity) { return population_->ref(entity); });
        if (!std::ranges::equal(value_.bits.bytes(), confirmed.bits.bytes()) ||
            !std::ranges::equal(value_.refs, confirmed.refs, same_entity)) {
            return RollbackReport{.field = node.path,
                                  .predicted = schema::to_text(node, value_),
                                  .confirmed = schema::to_text(node, confirmed)};
        }
    }
    return std::nullopt;
}

} // namespace entangle::prediction
