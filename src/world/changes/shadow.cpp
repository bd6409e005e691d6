#include "world/changes/shadow.hpp"

namespace entangle::world {
namespace {

/// Larger elements are compared and copied one by one, so that each is read only once.
constexpr std::size_t max_bulk_size = 256;

template <typename Size>
std::uint64_t differences(const std::byte* live, const std::byte* copy, Size size,
                          std::size_t count) {
    std::uint64_t bits = 0;
    for (std::size_t index = count; index-- > 0;) {
        bits =
            bits * 2 + (std::memcmp(live + index * size, copy + index * size, size) != 0 ? 1 : 0);
    }
    return bits;
}

/// Most components are a few words, for which a call to `memcmp` costs more than the comparison.
template <std::size_t... Sizes>
std::uint64_t differences_by_size(const std::byte* live, const std::byte* copy, std::size_t size,
                                  std::size_t count) {
    std::uint64_t bits = 0;
    const bool is_common =
        ((size == Sizes &&
          (bits = differences(live, copy, std::integral_constant<std::size_t, Sizes>{}, count),
           true)) ||
         ...);
    return is_common ? bits : differences(live, copy, size, count);
}

std::uint64_t update_copy(const void* objects, void* copies, std::size_t size, std::size_t count,
                          std::uint64_t unwanted) {
    const auto* live = static_cast<const std::byte*>(objects);
    auto* copy = static_cast<std::byte*>(copies);
    if (size > max_bulk_size) {
        std::uint64_t bits = 0;
        for (std::size_t index = 0; index < count; ++index, live += size, copy += size) {
            if ((unwanted >> index & 1U) == 0 && std::memcmp(live, copy, size) != 0) {
                std::memcpy(copy, live, size);
                bits |= std::uint64_t{1} << index;
            }
        }
        return bits;
    }
    if (std::memcmp(live, copy, size * count) == 0) {
        return 0;
    }
    const std::uint64_t bits =
        differences_by_size<1, 2, 4, 8, 12, 16, 24, 28, 32>(live, copy, size, count);
    std::memcpy(copy, live, size * count);
    return bits;
}

} // namespace

std::size_t Shadow::follow() {
    const std::size_t runs = (storage_->size() + run_length_ - 1) / run_length_;
    // The last run may have lost elements, which its copy of their memory must forget.
    if (const std::size_t rest = storage_->size() % run_length_;
        type_ != nullptr && storage_->size() < entities_.size() && rest != 0) {
        live_[runs - 1] &= wire::low_bits(static_cast<unsigned>(rest));
    }
    entities_.resize(storage_->size(), entt::null);
    bytes_.resize(entities_.size() * size_);
    passed_over_.resize(runs);
    if (type_ != nullptr) {
        heaps_.resize(std::max(heaps_.size(), runs));
        live_.resize(runs);
    }
    return runs;
}

std::span<const entt::entity> Shadow::large_run(std::size_t number) const {
    const std::size_t first = number * run_length_;
    const std::size_t count = std::min(run_length_, entities_.size() - first);
    const std::size_t owned = type_ != nullptr ? heaps_[number].size() : 0;
    return {storage_->data() + first, size_ * count + owned > max_bulk_size * count ? count : 0};
}

bool Shadow::has_passed_over(entt::entity entity) const {
    const std::size_t place = storage_->index(entity);
    return place / run_length_ < passed_over_.size() &&
           (passed_over_[place / run_length_] >> place % run_length_ & 1U) != 0;
}

Shadow::Run Shadow::take_run(std::size_t number, std::vector<entt::entity>* displaced,
                             Unwanted unwanted) {
    const std::size_t first = number * run_length_;
    Run run{{storage_->data() + first, std::min(run_length_, entities_.size() - first)}};
    std::uint64_t replaced = 0;
    if (std::memcmp(run.entities.data(), &entities_[first], run.entities.size_bytes()) != 0) {
        for (std::size_t index = 0; index < run.entities.size(); ++index) {
            const entt::entity before =
                std::exchange(entities_[first + index], run.entities[index]);
            if (before != run.entities[index]) {
                replaced |= std::uint64_t{1} << index;
                if (displaced != nullptr) {
                    displaced->push_back(before);
                }
            }
        }
    }
    const std::uint64_t passed = unwanted.owned & ~replaced;
    const std::uint64_t present = ~std::uint64_t{0} >> (64 - run.entities.size());
    run.changed = replaced | (std::exchange(passed_over_[number], passed) & ~passed & present);
    if (size_ == 0) {
        return run;
    }
    const auto page_shift = static_cast<unsigned>(std::countr_zero(access_->page_size));
    run.objects = static_cast<const std::byte*>(access_->page(*storage_, first >> page_shift)) +
                  (first & (access_->page_size - 1)) * size_;
    run.changed |= update_copy(run.objects, &bytes_[first * size_], size_, run.entities.size(),
                               unwanted.whole & passed);
    if (type_ == nullptr) {
        return run;
    }
    for (std::uint64_t left = replaced; left != 0; left &= left - 1) {
        const std::uint64_t bit = left & (0 - left);
        const bool is_gap =
            run.entities[static_cast<std::size_t>(std::countr_zero(left))] == entt::tombstone;
        live_[number] = is_gap ? live_[number] & ~bit : live_[number] | bit;
    }
    run.changed |= heaps_[number].take_changes({type_, run.objects, size_, live_[number]},
                                               run.changed, passed);
    return run;
}

void Shadow::take_changes(std::vector<entt::entity>& changed) {
    const auto kept = static_cast<std::ptrdiff_t>(std::min(storage_->size(), entities_.size()));
    changed.insert(changed.end(), entities_.begin() + kept, entities_.end());
    for (std::size_t number = 0, runs = follow(); number < runs; ++number) {
        const Run run = take_run(number, &changed);
        for (std::uint64_t left = run.changed; left != 0; left &= left - 1) {
            changed.push_back(run.entities[static_cast<std::size_t>(std::countr_zero(left))]);
        }
    }
}

} // namespace entangle::world
