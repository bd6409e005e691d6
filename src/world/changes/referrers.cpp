#include "world/changes/referrers.hpp"

#include <utility>

namespace entangle::world {

void Referrers::set(Key referrer, std::span<const entt::entity> targets) {
    const auto found = by_referrer_.find(referrer);
    Index first = found == by_referrer_.end() ? end : found->second;
    Index last = end;
    const auto after_last = [&]() -> Index& { return last == end ? first : links_[last].sibling; };
    // Links are reused in order, so those of a long list that stay as they were cost no look-up.
    for (const entt::entity target : targets) {
        if (target == entt::null) {
            continue;
        }
        if (after_last() == end) {
            const Index added = add(referrer);
            after_last() = added;
            attach(added, target);
        } else if (links_[after_last()].target != target) {
            detach(after_last());
            attach(after_last(), target);
        }
        last = after_last();
    }
    for (Index at = std::exchange(after_last(), end); at != end;) {
        detach(at);
        const Index next = std::exchange(links_[at].sibling, free_);
        free_ = std::exchange(at, next);
    }
    if (first != end) {
        by_referrer_[referrer] = first;
    } else if (found != by_referrer_.end()) {
        by_referrer_.erase(found);
    }
}

Referrers::Index Referrers::add(Key referrer) {
    if (free_ == end) {
        free_ = static_cast<Index>(links_.size());
        links_.emplace_back();
    }
    const Index at = free_;
    free_ = links_[at].sibling;
    links_[at] = {referrer};
    return at;
}

void Referrers::attach(Index at, entt::entity target) {
    Link& link = links_[at];
    link.target = target;
    link.previous = end;
    link.next = std::exchange(by_target_.try_emplace(target, end).first->second, at);
    if (link.next != end) {
        links_[link.next].previous = at;
    }
}

void Referrers::detach(Index at) {
    const Link& link = links_[at];
    if (link.next != end) {
        links_[link.next].previous = link.previous;
    }
    if (link.previous != end) {
        links_[link.previous].next = link.next;
    } else if (link.next != end) {
        by_target_[link.target] = link.next;
    } else {
        by_target_.erase(link.target);
    }
}

} // namespace entangle::world
