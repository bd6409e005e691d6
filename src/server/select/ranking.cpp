#include "server/select/ranking.hpp"

namespace entangle::server {
namespace {

/// Closeness changes slowly, so each quarter of a block takes it anew once in this many sends.
constexpr std::size_t closeness_period = 32;
/// The head start of an entity that the client lacks, as seconds that another would have waited.
constexpr float unsent_seconds = 16;
/// `PriorityState` keeps only the bits of a closeness's weight from this one up.
constexpr unsigned closeness_shift = 16;

using BeatWeights = std::array<std::int32_t, 4>;
/// Under a lasting budget, an entity counts twice in every second snapshot, and four times in every
/// fourth. So clients get it in the same snapshots and share its records; see `BeatRecords`. One
/// that has let all four pass counts four times in any, or its wait would double.
constexpr BeatWeights beat_weights{2 << 23, 0, 1 << 23, 0};

/// A logarithm to base 2 with 23 binary places, straight between powers of two.
std::int32_t weight_of(float factor) {
    return std::bit_cast<std::int32_t>(factor) - std::bit_cast<std::int32_t>(1.0F);
}

/// The least importance is a sixteenth, and every other factor is at least 1.
Priorities::Level level_for(std::int32_t weight) {
    return static_cast<Priorities::Level>((weight >> 20) + 4 * 8);
}

float urgency(float waited, float patience) {
    const float overdue = waited / patience;
    // With the greatest of the other factors, the limit still has a level.
    return std::min(waited * (1 + overdue * overdue * overdue * overdue), 0x1p48F);
}

} // namespace

Ranking::Ranking(float sends_per_second) : sends_per_second_{sends_per_second} {
    for (std::size_t snapshots = 0; snapshots <= max_wait; ++snapshots) {
        wait_weights_[snapshots] =
            weight_of(urgency(static_cast<float>(snapshots + 1), sends_per_second / 2));
    }
    for (std::size_t bits = 0; bits < change_weights_.size(); ++bits) {
        change_weights_[bits] = weight_of(1 + static_cast<float>(bits) / 4);
    }
}

void Ranking::begin(const EncodeContext& context, std::size_t max_spawns) {
    context_ = &context;
    max_spawns_ = max_spawns;
    Priorities& priorities = context.scope.priorities();
    is_renewal_ =
        !priorities.spawns.empty() && (priorities.sends + context.viewer) % closeness_period == 0;
    if (is_renewal_) {
        priorities.spawns.clear();
    }
    unsent_.clear();
    newly_unsent_ = 0;
    upper_.count = lower_.count = sorted_count_ = 0;
    bands_sorted_ = 0;
    hurried_.clear();
    removals_.clear();
    if (const std::size_t slots = context.scope.entities().size(); sorted_.size() < slots + 1) {
        upper_.entries.resize(2 * slots + 1);
        lower_.entries.resize(2 * slots + 1);
        sorted_.resize(2 * slots + 1);
        hurried_.reserve(2 * slots);
        removals_.reserve(2 * slots);
        unsent_.reserve(2 * slots);
    }
}

Bits Ranking::update_states(std::size_t block, Bits slots) {
    ClientScope& scope = context_->scope;
    const SnapshotHistory& history = context_->history;
    const Bits starting = scope.start_waiting({static_cast<std::uint32_t>(block), slots}, history);
    // Under a lasting budget, a slot that was sent before still has its closeness from then.
    const Bits lacking = slots & scope.blocks()[block].spawn_unacked;
    const Bits unmeasured = (scope.priorities().over_budget ? starting & lacking : starting) |
                            (is_renewal_ ? lacking : 0);
    const std::size_t turn = (scope.priorities().sends + 4 * block) % closeness_period;
    const Bits measured = unmeasured | (turn < 4 ? slots & Bits{0xFFFF} << 16 * turn : 0);
    each_slot(block, measured, [&](SlotIndex slot) {
        context_->scopes.interest().book().proximity().prefetch_place(scope.entities()[slot]);
    });
    each_slot(block, measured, [&](SlotIndex slot) {
        const float closeness =
            context_->scopes.interest().book().closeness(context_->viewer, scope.entities()[slot]);
        scope.priorities().set_closeness(
            slot, static_cast<std::uint8_t>(weight_of(1 + 2 * closeness) >> closeness_shift));
    });
    return starting;
}

Priorities::Level Ranking::level_of_unsent(SlotIndex slot) const {
    const PriorityState& state = context_->scope.priorities()[slot];
    const float importance =
        context_->history.priority_inputs(context_->scope.entities()[slot]).importance;
    const auto waited = static_cast<float>(
        std::min<std::size_t>(context_->history.newest() - state.waiting_since, max_wait) + 1);
    const float head_start = unsent_seconds * sends_per_second_ * std::max(importance, 1.0F);
    return level_for(weight_of(head_start + urgency(waited, sends_per_second_) * importance) +
                     (state.closeness << closeness_shift));
}

void Ranking::add_slots(std::size_t block, Bits slots) {
    const Bits hurried = slots & context_->scope.blocks()[block].hurried;
    each_slot(block, hurried, [&](SlotIndex slot) { add_group(slot, {&slot, 1}); });
    add_unhurried(block, slots & ~hurried);
}

void Ranking::add_unhurried(std::size_t block, Bits slots) {
    const ClientScope& scope = context_->scope;
    const Block& bits = scope.blocks()[block];
    each_slot(block, slots & bits.unshareable, [&](SlotIndex slot) {
        if (scope.entities()[slot] == none) {
            removals_.push_back(slot);
            slots &= ~bit_of(slot);
        }
    });
    each_slot(block, slots & bits.spawn_unacked, [&](SlotIndex slot) {
        base::prefetch(&context_->history.priority_inputs(scope.entities()[slot]));
    });
    const Bits starting = update_states(block, slots);
    each_slot(block, slots & bits.spawn_unacked, [&](SlotIndex slot) {
        if (scope.slots()[slot].status == Slot::Status::unsent) {
            const Priorities::Level level = level_of_unsent(slot);
            add({slot, level});
            if (((bits.grouped | bits.hurried) & bit_of(slot)) == 0) {
                unsent_.push_back({slot, level});
                newly_unsent_ += (starting & bit_of(slot)) != 0 ? 1U : 0U;
            }
            slots &= ~bit_of(slot);
        }
    });
    base::with_simd([&] {
        const SnapshotHistory& history = context_->history;
        const SnapshotNumber now = history.newest();
        const auto threshold = context_->scope.priorities().threshold;
        const BeatWeights beats = scope.priorities().over_budget ? beat_weights : BeatWeights{};
        Entry* upper = &upper_.entries[upper_.count];
        Entry* lower = &lower_.entries[lower_.count];
        each_slot(block, slots, [&](SlotIndex slot) {
            const PriorityState state = scope.priorities()[slot];
            const PriorityInputs& inputs = history.priority_inputs(scope.entities()[slot]);
            const std::uint32_t travel =
                (inputs.travel - state.travel) & PriorityState::travel_mask;
            const std::size_t waited = now - state.waiting_since;
            const std::size_t beat = (now - inputs.phase) % 4 * std::size_t{waited < 4};
            const auto level = level_for(wait_weights_[std::min(waited, max_wait)] +
                                         change_weights_[wire::bits_for(2 * travel + 1) - 1] +
                                         weight_of(inputs.importance) +
                                         (state.closeness << closeness_shift) + beats[beat]);
            // Written to both bands and counted in one: a branch would go either way at random.
            *upper = {slot, level};
            *lower = {slot, level};
            upper += level >= threshold ? 1 : 0;
            lower += level >= threshold ? 0 : 1;
        });
        upper_.count = static_cast<std::size_t>(upper - upper_.entries.data());
        lower_.count = static_cast<std::size_t>(lower - lower_.entries.data());
    });
}

void Ranking::add(Entry entry) {
    Band& band = entry.level >= context_->scope.priorities().threshold ? upper_ : lower_;
    band.entries[band.count++] = entry;
}

/// Ranks the due members as single slots, and then replaces their entries by one.
void Ranking::add_group(std::uint32_t item, std::span<const SlotIndex> slots) {
    const std::array before{std::pair{&upper_, upper_.count}, std::pair{&lower_, lower_.count}};
    const std::size_t removals = removals_.size();
    bool hurried = false;
    for (const SlotIndex slot : slots) {
        const Block& block = context_->scope.blocks()[slot / 64];
        hurried |= (block.hurried & bit_of(slot)) != 0;
        add_unhurried(slot / 64, block.must_send & bit_of(slot));
    }
    std::uint32_t highest = 0;
    for (const auto& [band, count] : before) {
        while (band->count > count) {
            highest = std::max(highest, band->entries[--band->count].level);
        }
    }
    const bool has_removal = removals_.size() > removals;
    removals_.resize(removals);
    if (hurried && !context_->scope.priorities().was_hurried) {
        hurried_.push_back({item, highest});
    } else if (has_removal) {
        removals_.push_back(item);
    } else {
        add({item, highest});
    }
}

/// Appends the hurried, the removals and the upper band to `sorted_`, or on the second call the
/// lower band.
void Ranking::sort_more() {
    ENTANGLE_ASSERT(bands_sorted_ < 2, "a ranking is asked only for places that it has");
    const bool is_first = bands_sorted_++ == 0;
    if (is_first) {
        // By priority, so that none starves when more are hurried than fit.
        std::ranges::sort(hurried_, {},
                          [](Entry entry) { return std::pair{~entry.level, entry.item}; });
        std::ranges::copy(removals_,
                          std::ranges::transform(hurried_, sorted_.begin(), &Entry::item).out);
        sorted_count_ = hurried_.size() + removals_.size();
    }
    const Band& band = is_first ? upper_ : lower_;
    const std::span entries{band.entries.data(), band.count};
    const std::size_t floor = is_first ? context_->scope.priorities().threshold : 0;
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

void Ranking::queue_surplus() {
    if (unsent_.size() <= max_spawns_) {
        return;
    }
    const std::span surplus = std::span{unsent_}.first(unsent_.size() - max_spawns_);
    std::ranges::nth_element(unsent_, unsent_.begin() + std::ssize(surplus) - 1,
                             &SpawnQueue::Entry::goes_after);
    for (const SpawnQueue::Entry entry : surplus) {
        context_->scope.priorities().spawns.push(entry);
    }
}

/// Moves the threshold toward where the budget runs out. It falls if the selection reached the
/// lower band, and rises if much of the upper was sorted for nothing. It never affects what is
/// selected.
void Ranking::end(std::size_t taken) {
    queue_surplus();
    context_->scope.priorities().was_hurried = !hurried_.empty();
    auto& threshold = context_->scope.priorities().threshold;
    const std::size_t ranked = taken - std::min(taken, hurried_.size() + removals_.size());
    if (bands_sorted_ > 1) {
        threshold = static_cast<Priorities::Level>(
            ranked > 2 * upper_.count ? threshold / 2 : threshold - std::min<int>(threshold, 2));
    } else if (bands_sorted_ == 1 && upper_.count > ranked + ranked / 4 + 8) {
        threshold = static_cast<Priorities::Level>(
            std::min<std::size_t>(threshold + (upper_.count > 2 * ranked ? 4U : 1U), levels - 1));
    }
}

} // namespace entangle::server
