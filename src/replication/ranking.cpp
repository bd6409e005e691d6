#include "replication/ranking.hpp"

namespace entangle::replication {
namespace {

/// Closeness changes slowly, so each quarter of a block takes it anew once in this many frames.
constexpr std::size_t closeness_period = 32;
/// The weight of an unknown entity, as seconds that a known one of weight 1 would have waited.
constexpr float unknown_seconds = 16;
/// A claim keeps the high bits of the weight of its closeness.
constexpr unsigned closeness_shift = 16;

/// A logarithm to base 2 with 23 binary places, straight between powers of two.
std::int32_t weight_of(float factor) {
    return std::bit_cast<std::int32_t>(factor) - std::bit_cast<std::int32_t>(1.0F);
}

/// The least importance is a sixteenth, and every other factor is at least 1.
Ranking::Level level_for(std::int32_t weight) {
    return static_cast<Ranking::Level>((weight >> 20) + 4 * 8);
}

float urgency(float waited, float patience) {
    const float overdue = waited / patience;
    // With the greatest of the other factors, the limit still has a level.
    return std::min(waited * (1 + overdue * overdue * overdue * overdue), 0x1p48F);
}

} // namespace

Ranking::Ranking(float frames_per_second) : frames_per_second_{frames_per_second} {
    for (std::size_t frames = 0; frames <= max_wait; ++frames) {
        wait_weights_[frames] =
            weight_of(urgency(static_cast<float>(frames + 1), frames_per_second / 2));
    }
    for (std::size_t bits = 0; bits < change_weights_.size(); ++bits) {
        change_weights_[bits] = weight_of(1 + static_cast<float>(bits) / 4);
    }
}

void Ranking::begin(const RecordWriter& writer) {
    writer_ = &writer;
    upper_.count = lower_.count = sorted_count_ = 0;
    bands_sorted_ = 0;
    removals_.clear();
    if (const std::size_t slots = writer.view().entities().size(); sorted_.size() < slots + 1) {
        upper_.entries.resize(2 * slots + 1);
        lower_.entries.resize(2 * slots + 1);
        sorted_.resize(2 * slots + 1);
        removals_.reserve(2 * slots);
    }
}

void Ranking::update_claims(std::size_t block, Bits slots) {
    View& view = writer_->view();
    View::Block& bits = view.blocks()[block];
    const Store& store = writer_->store();
    const Bits starting = slots & ~std::exchange(bits.waiting, bits.waiting | slots);
    each_slot(block, starting, [&](SlotIndex slot) {
        View::Claim& claim = view.claim(slot);
        claim.waiting_since = store.frame();
        claim.travel = store.standing(view.entities()[slot]).travel_before_last_change & 0xFF'FFFFU;
    });
    const Bits unmeasured = view.trimmed() ? starting & bits.fresh : starting;
    const std::size_t turn = (store.frame() + 4 * block) % closeness_period;
    const Bits measured = unmeasured | (turn < 4 ? slots & Bits{0xFFFF} << 16 * turn : 0);
    each_slot(block, measured, [&](SlotIndex slot) {
        writer_->scene().interest->prefetch_place(view.entities()[slot]);
    });
    each_slot(block, measured, [&](SlotIndex slot) {
        const float closeness =
            writer_->scene().interest->closeness(writer_->viewer(), view.entities()[slot]);
        view.claim(slot).closeness =
            static_cast<std::uint8_t>(weight_of(1 + 2 * closeness) >> closeness_shift);
    });
}

Ranking::Level Ranking::level_of_unknown(SlotIndex slot) const {
    const View::Claim& claim = writer_->view().claim(slot);
    const float importance = writer_->store().standing(writer_->view().entities()[slot]).importance;
    const auto waited = static_cast<float>(
        std::min<std::size_t>(writer_->store().frame() - claim.waiting_since, max_wait) + 1);
    const float head_start = unknown_seconds * frames_per_second_ * std::max(importance, 1.0F);
    return level_for(weight_of(head_start + urgency(waited, frames_per_second_) * importance) +
                     (claim.closeness << closeness_shift));
}

void Ranking::add_slots(std::size_t block, Bits slots) {
    const View& view = writer_->view();
    const View::Block& bits = view.blocks()[block];
    each_slot(block, slots & bits.special, [&](SlotIndex slot) {
        if (view.entities()[slot] == none) {
            removals_.push_back(slot);
            slots &= ~bit_of(slot);
        }
    });
    update_claims(block, slots);
    each_slot(block, slots & bits.fresh, [&](SlotIndex slot) {
        if (view.slot(slot).status == View::Status::unknown) {
            add({slot, level_of_unknown(slot)});
            slots &= ~bit_of(slot);
        }
    });
    base::widest([&] {
        const Store& store = writer_->store();
        const Frame now = store.frame();
        const Level cut = writer_->view().cut();
        Entry* upper = &upper_.entries[upper_.count];
        Entry* lower = &lower_.entries[lower_.count];
        each_slot(block, slots, [&](SlotIndex slot) {
            const View::Claim claim = view.claim(slot);
            const Store::Standing& standing = store.standing(view.entities()[slot]);
            const std::uint32_t travel = (standing.travel - claim.travel) & 0xFF'FFFFU;
            const Level level = level_for(
                wait_weights_[std::min<std::size_t>(now - claim.waiting_since, max_wait)] +
                change_weights_[wire::bits_for(2 * travel + 1) - 1] +
                weight_of(standing.importance) + (claim.closeness << closeness_shift));
            // To both, and kept in one: a branch would go either way at random.
            *upper = *lower = {slot, level};
            upper += level >= cut ? 1 : 0;
            lower += level >= cut ? 0 : 1;
        });
        upper_.count = static_cast<std::size_t>(upper - upper_.entries.data());
        lower_.count = static_cast<std::size_t>(lower - lower_.entries.data());
    });
}

void Ranking::add(Entry entry) {
    Band& band = entry.level >= writer_->view().cut() ? upper_ : lower_;
    band.entries[band.count++] = entry;
}

void Ranking::add_unit(std::uint32_t item, std::span<const SlotIndex> slots) {
    const std::array before{std::pair{&upper_, upper_.count}, std::pair{&lower_, lower_.count}};
    const std::size_t removals = removals_.size();
    for (const SlotIndex slot : slots) {
        add_slots(slot / 64, writer_->view().block_of(slot).owed & bit_of(slot));
    }
    std::uint32_t highest = 0;
    for (const auto& [band, count] : before) {
        while (band->count > count) {
            highest = std::max(highest, band->entries[--band->count].level);
        }
    }
    if (removals_.size() > removals) {
        removals_.resize(removals);
        removals_.push_back(item);
    } else {
        add({item, highest});
    }
}

void Ranking::sort_more() {
    const bool is_first = bands_sorted_++ == 0;
    if (is_first) {
        std::ranges::copy(removals_, sorted_.begin());
        sorted_count_ = removals_.size();
    }
    const Band& band = is_first ? upper_ : lower_;
    const std::span entries{band.entries.data(), band.count};
    const std::size_t floor = is_first ? writer_->view().cut() : 0;
    std::size_t highest = floor;
    for (const Entry entry : entries) {
        ++places_[entry.level];
        highest = std::max<std::size_t>(highest, entry.level);
    }
    auto place = static_cast<std::uint32_t>(sorted_count_);
    for (std::size_t level = highest + 1; level-- > floor;) {
        place += std::exchange(places_[level], place);
    }
    for (std::uint32_t* sorted = sorted_.data(); const Entry entry : entries) {
        sorted[places_[entry.level]++] = entry.item;
    }
    std::ranges::fill(std::span{places_}.first(highest + 1).subspan(floor), 0);
    sorted_count_ = place;
}

void Ranking::end(std::size_t taken) {
    Level& cut = writer_->view().cut();
    if (bands_sorted_ > 1) {
        cut = static_cast<Level>(taken > 2 * upper_.count ? cut / 2 : cut - std::min<int>(cut, 2));
    } else if (sorted_count_ > taken + taken / 4 + 8) {
        cut = static_cast<Level>(cut + (sorted_count_ > 2 * taken ? 4 : 1));
    }
}

} // namespace entangle::replication
