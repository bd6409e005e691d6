#include "server/capture/lane_reader.hpp"

namespace entangle::server {

Concern concern_of(const schema::Type& type) {
    if (type.behaviour.audience == schema::Audience::everyone) {
        return Concern::all;
    }
    return type.behaviour.audience == schema::Audience::owner ? Concern::owner : Concern::others;
}

LaneReader::LaneReader(SnapshotHistory& history, interest::RuleBook& book)
    : history_{&history}, book_{&book} {
    for (const schema::Type& type : history.catalog().components) {
        lanes_.resize(std::max(lanes_.size(), type.lanes.size() * batch_size));
    }
}

void LaneReader::begin(const schema::Type& type, bool skip_signalled) {
    const auto& position = history_->catalog().position;
    type_ = &type;
    is_position_ = position && position->component == type.index;
    skip_signalled_ = skip_signalled;
}

void LaneReader::flush() {
    if (count_ == 0) {
        return;
    }
    find_lanes();
    quantise();
    if (is_position_) {
        const schema::PositionField& field = *history_->catalog().position;
        for (const Item item : std::span{items_}.first(count_)) {
            if (!book_->try_move(item.entity, field.read(item.object), findings_.pairs)) {
                findings_.unplaced.push_back(item);
            }
        }
    }
    const std::span<const wire::LaneFormat> formats = type_->lanes;
    const Concern concern = concern_of(*type_);
    for (std::size_t index = 0; index < count_; ++index) {
        history_->write_lanes(items_[index].entity, first_lanes_[index], formats,
                              &lanes_[index * formats.size()], concern);
    }
    count_ = 0;
}

/// Finds each item's component in its row, and keeps only the items that have lanes to read.
void LaneReader::find_lanes() {
    std::size_t kept = 0;
    const Layout* layout = nullptr;
    const Layout::Part* part = nullptr;
    for (const Item item : std::span{items_}.first(count_)) {
        const Layout* own = history_->row(item.entity).layout;
        if (std::exchange(layout, own) != own) {
            const bool skipped = skip_signalled_ && layout->archetype->settings.signals_only;
            part = skipped ? nullptr : layout->find(*type_);
        }
        if (part == nullptr) {
            continue;
        }
        if (part->parcel_count > 0) {
            findings_.with_parcels.push_back(item);
        }
        if (part->lane_count > 0) {
            history_->prefetch_change(item.entity);
            first_lanes_[kept] = part->first_lane;
            items_[kept++] = item;
        } else if (is_position_) {
            findings_.unplaced.push_back(item);
        }
        if (is_position_) {
            book_->proximity().prefetch_place(item.entity);
        }
    }
    count_ = kept;
}

void LaneReader::quantise() {
    const std::size_t width = type_->lanes.size();
    for (const schema::Leaf& leaf : type_->leaves) {
        // No store can alias a copy, so the compiler can fit the loop to the kind of number.
        const wire::Scalar scalar = leaf.scalar;
        std::size_t misfits = 0;
        Lane* lanes = &lanes_[leaf.first_lane];
        for (std::size_t index = 0, count = count_; index < count; ++index) {
            misfits += scalar.quantise(items_[index].object, lanes + index * width) ? 0U : 1U;
        }
        findings_.misfits.insert(findings_.misfits.end(), misfits, &leaf.path);
    }
}

} // namespace entangle::server
