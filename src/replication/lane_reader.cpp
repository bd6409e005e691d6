#include "replication/lane_reader.hpp"

namespace entangle::replication {
namespace {

/// Keeps one wild lane from drowning the rest, or wrapping the sum.
constexpr std::uint32_t max_lane_travel = 4096;

} // namespace

glm::vec3 position_in(const schema::PositionField& field, const std::byte* object) {
    const auto axis = [&](std::size_t index) {
        const wire::Scalar& scalar = field.axes[index];
        return static_cast<float>(scalar.blends() ? scalar.load_real(object)
                                                  : scalar.load_whole(object));
    };
    return {axis(0), axis(1), field.axes.size() > 2 ? axis(2) : 0};
}

Concern concern_of(const schema::Type& type) {
    if (type.behaviour.audience == schema::Audience::everyone) {
        return Concern::all;
    }
    return type.behaviour.audience == schema::Audience::owner ? Concern::owner : Concern::others;
}

LaneReader::LaneReader(Store& store, interest::Interest& interest)
    : store_{&store}, interest_{&interest} {
    for (const schema::Type& type : store.catalog().components) {
        fresh_.resize(std::max(fresh_.size(), type.lanes.size() * batch_size));
    }
}

void LaneReader::begin(const schema::Type& type, bool skip_signalled) {
    const auto& position = store_->catalog().position;
    type_ = &type;
    is_position_ = position && position->component == type.index;
    skip_signalled_ = skip_signalled;
}

void LaneReader::flush() {
    if (count_ == 0) {
        return;
    }
    find_rows();
    quantise();
    if (is_position_) {
        const schema::PositionField& field = *store_->catalog().position;
        for (const Item item : std::span{items_}.first(count_)) {
            if (!interest_->try_move(item.entity, position_in(field, item.object),
                                     findings_.pairs)) {
                findings_.unplaced.push_back(item);
            }
        }
    }
    take_lanes();
    count_ = 0;
}

/// Keeps the items that have lanes to read.
void LaneReader::find_rows() {
    std::size_t kept = 0;
    const Layout* layout = nullptr;
    const Layout::Part* part = nullptr;
    for (const Item item : std::span{items_}.first(count_)) {
        const Store::State& state = store_->state(item.entity);
        if (std::exchange(layout, state.layout) != state.layout) {
            const bool skipped = skip_signalled_ && layout->archetype->settings.signals_only;
            part = skipped ? nullptr : layout->find(*type_);
        }
        if (part == nullptr) {
            continue;
        }
        if (part->parcel_count > 0) {
            findings_.parcelled.push_back(item);
        }
        if (part->lane_count > 0) {
            store_->prefetch_change(item.entity);
            rows_[kept] = state.row + part->first_lane;
            items_[kept++] = item;
        } else if (is_position_) {
            findings_.unplaced.push_back(item);
        }
        if (is_position_) {
            interest_->prefetch_place(item.entity);
        }
    }
    count_ = kept;
}

void LaneReader::quantise() {
    const std::size_t width = type_->lanes.size();
    for (const schema::Leaf& leaf : type_->leaves) {
        // A copy, which no store can alias, lets the loop be fitted to the kind of number.
        const wire::Scalar scalar = leaf.scalar;
        std::size_t misfits = 0;
        Lane* lanes = &fresh_[leaf.first_lane];
        for (std::size_t index = 0, count = count_; index < count; ++index) {
            misfits += scalar.quantise(items_[index].object, lanes + index * width) ? 0U : 1U;
        }
        findings_.misfits.insert(findings_.misfits.end(), misfits, &leaf.path);
    }
}

void LaneReader::take_lanes() {
    const std::span<const wire::LaneFormat> formats = type_->lanes;
    const Concern concern = concern_of(*type_);
    const Lane* fresh = fresh_.data();
    for (std::size_t index = 0; index < count_; ++index, fresh += formats.size()) {
        Lane* row = rows_[index];
        std::uint32_t travel = 0;
        for (std::size_t lane = 0; lane < formats.size(); ++lane) {
            const auto change =
                static_cast<Lane>(wire::difference(fresh[lane], row[lane], formats[lane]));
            travel += std::min({change, 0U - change, max_lane_travel});
        }
        if (travel > 0) {
            store_->touch(items_[index].entity, concern);
            store_->standing(items_[index].entity).travel += travel;
            wire::copy_lanes(fresh, formats.size(), row);
        }
    }
}

} // namespace entangle::replication
