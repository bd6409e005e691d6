#include "addons/mesh/cluster/roster.hpp"

#include <charconv>

namespace entangle::mesh {

void Roster::take(const Store::Entry& entry, Time now) {
    if (entry.key == world_key && entry.revision > world_revision_) {
        world_ = signer_->unseal<WorldRecord>(entry.value);
        world_revision_ = entry.revision;
    } else if (entry.key.starts_with(head_prefix)) {
        std::uint32_t run = 0;
        std::from_chars(entry.key.data() + head_prefix.size(), std::to_address(entry.key.end()),
                        run);
        take_head(RunId{run}, entry, now);
    }
}

void Roster::take_head(RunId run, const Store::Entry& entry, Time now) {
    const Member* known = find(run);
    if (is_erased(run) || (known != nullptr && known->revision >= entry.revision)) {
        return;
    }
    if (entry.value.empty()) {
        members_.erase(run);
        erased_.insert(run);
        membership_changed();
        return;
    }
    Result<Head> head = signer_->unseal<Head>(entry.value);
    if (!head || head->run != run) {
        // A server with a wrong secret is told so by the world's record.
        if (self_ != RunId::none) {
            warnings_->once(this, nullptr, [&] {
                return "the mesh ignores " + head_key(run) + ", since " +
                       (head ? "it is another server's" : head.error().message);
            });
        }
        return;
    }
    const auto standing = [](const Head& of) {
        return std::tie(of.is_draining, of.is_retired, of.seized_by, of.absorbed);
    };
    const bool is_as_before = known != nullptr && standing(known->head) == standing(*head);
    if (is_as_before &&
        (known->head.claims != head->claims || known->head.watched != head->watched)) {
        ++layout_changes_;
    }
    members_[run] = {*std::move(head), entry.revision, now};
    if (!is_as_before) {
        membership_changed();
    }
}

void Roster::membership_changed() {
    ++membership_changes_;
    ++layout_changes_;
    successors_.clear();
    for (const auto& [run, member] : members_) {
        for (const RunId dead : member.head.absorbed) {
            // For a moment, a successor that has died and its own successor both list a run.
            if (member.head.seized_by == RunId::none || !successors_.contains(dead)) {
                successors_[dead] = run;
            }
        }
    }
}

void Roster::set_absorbed(RunId run, bool is_absorbed) {
    if (is_absorbed) {
        absorbed_.insert(run);
    } else {
        absorbed_.erase(run);
    }
    membership_changed();
}

const Roster::Member* Roster::find(RunId run) const {
    const auto found = members_.find(run);
    return found != members_.end() ? &found->second : nullptr;
}

bool Roster::is_over(RunId run) const {
    const Member* member = find(run);
    return member != nullptr ? member->head.is_over() : is_erased(run);
}

bool Roster::is_open(RunId run, Time since) const {
    const Member* member = find(run);
    return member != nullptr && !member->head.is_over() && !member->head.is_draining &&
           member->seen >= since;
}

RunId Roster::successor(RunId run) const {
    const auto found = successors_.find(run);
    return is_here(run) ? self_ : found != successors_.end() ? found->second : run;
}

} // namespace entangle::mesh
