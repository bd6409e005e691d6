#include "client/replica/deferred_writes.hpp"

namespace entangle::client {

void DeferredWrites::add_referrers() {
    // One mirror may name many of them.
    referrers_.clear();
    for (const NetId id : targets_) {
        for (const auto& [target, index] : mirrors_->referrers_of(id)) {
            referrers_.push_back(index);
        }
    }
    std::ranges::sort(targets_);
    std::ranges::sort(referrers_);
    const auto has_come_or_gone = [&](NetRef ref) {
        return std::ranges::binary_search(targets_, ref.id);
    };
    for (const MirrorIndex index :
         std::span{referrers_.begin(), std::ranges::unique(referrers_).begin()}) {
        const Mirror& mirror = mirrors_->all()[index];
        for (const Layout::Part& part : mirror.layout->parts) {
            if (mirror.any_reference(part, has_come_or_gone)) {
                add(index, *part.type);
            }
        }
    }
    targets_.clear();
    // Each component is written once, so that the game gets one event for it.
    std::ranges::sort(components_);
    components_.erase(std::ranges::unique(components_).begin(), components_.end());
}

} // namespace entangle::client
