#include "replication/ranking.hpp"

namespace entangle::replication {
namespace {

/// Closeness changes slowly, so each slot takes it anew once in this many frames.
constexpr Frame closeness_period = 16;
/// The weight of an unknown entity, as seconds that a known one of weight 1 would have waited.
constexpr float unknown_seconds = 16;

/// A float's exponent and first three digits: eight levels for each doubling, from 1/16 up.
std::uint8_t level_for(float score) {
    constexpr std::uint32_t least = (127 - 4) * 8;
    return static_cast<std::uint8_t>(
        std::clamp(std::bit_cast<std::uint32_t>(score) >> 20U, least, least + 254) - least);
}

} // namespace

std::uint8_t Ranking::level_of(SlotIndex slot, const RecordWriter& writer) const {
    View& view = writer.view();
    View::Block& block = view.block_of(slot);
    View::Claim& claim = view.claim(slot);
    const Frame now = writer.store().frame();
    const EntityIndex entity = view.entities()[slot];
    const bool starts_waiting =
        (std::exchange(block.waiting, block.waiting | bit_of(slot)) & bit_of(slot)) == 0;
    claim.waiting_since = starts_waiting ? now : claim.waiting_since;
    if (entity == none) {
        return levels - 1;
    }
    const Store::Standing& standing = writer.store().standing(entity);
    claim.travel = starts_waiting ? standing.travel_before_last_change : claim.travel;
    const bool fresh = (block.fresh & bit_of(slot)) != 0;
    if ((now + slot) % closeness_period == 0 || (starts_waiting && (fresh || !view.trimmed()))) {
        claim.closeness = writer.scene().interest->closeness(writer.viewer(), entity);
    }

    const bool unknown = fresh && view.slot(slot).status == View::Status::unknown;
    const auto waited = static_cast<float>(now - claim.waiting_since + 1);
    const float overdue = waited * (unknown ? 1.0F : 2.0F) / frames_per_second_;
    const float urgency =
        waited * (1 + overdue * overdue * overdue * overdue) * standing.importance;
    const float change = 1 + static_cast<float>(wire::bits_for(standing.travel - claim.travel)) / 4;
    const float head_start =
        unknown ? unknown_seconds * frames_per_second_ * std::max(standing.importance, 1.0F) : 0;
    return level_for((head_start + urgency * (unknown ? 1 : change)) * (1 + 2 * claim.closeness));
}

void Ranking::clear() {
    entries_.clear();
    for (std::size_t level = lowest_; level <= highest_; ++level) {
        first_[level] = end;
    }
    lowest_ = levels;
    highest_ = 0;
}

void Ranking::add(std::uint32_t item, std::uint8_t level) {
    const auto place = static_cast<std::uint32_t>(entries_.size());
    entries_.push_back({item});
    (first_[level] == end ? first_[level] : entries_[last_[level]].next) = place;
    last_[level] = place;
    lowest_ = std::min<std::size_t>(lowest_, level);
    highest_ = std::max<std::size_t>(highest_, level);
}

} // namespace entangle::replication
