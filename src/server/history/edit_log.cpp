#include "server/history/edit_log.hpp"

namespace entangle::server {
namespace {

/// How many bits a replacement may grow by, to stand for an earlier one too.
constexpr std::size_t max_growth = 32;

bool is_in_place(std::span<const Replacement> replacements) {
    return std::ranges::all_of(
        replacements, [](const Replacement& each) { return each.removed == each.inserted; });
}

/// The in-place replacement that covers both, if they nearly coincide.
std::optional<Replacement> cover(const Replacement& earlier, const Replacement& later) {
    const std::size_t from = std::min(earlier.from, later.from);
    const std::size_t size =
        std::max(earlier.from + earlier.removed, later.from + later.removed) - from;
    const bool is_close = size <= earlier.removed + later.removed + max_growth / 4 &&
                          size <= later.removed + max_growth;
    return is_close ? std::optional{Replacement{from, size, size}} : std::nullopt;
}

} // namespace

void EditLog::restart(SnapshotNumber snapshot) {
    floor_ = snapshot;
    edits_.clear();
    replacements_.clear();
    inserted_.clear();
    cost_ = 0;
}

/// An element that changes in every snapshot would otherwise be sent once for each that is in
/// flight. An edit that overwrites all that the last one did can stand for both.
void EditLog::absorb_last(Difference& difference) {
    if (edits_.empty()) {
        return;
    }
    const Edit last = edits_.back();
    const std::span<const Replacement> earlier = of_bits(last);
    std::vector<Replacement>& later = difference.bits;
    if (earlier.size() != later.size() || !is_in_place(earlier) || !is_in_place(later) ||
        !is_in_place(difference.refs) || !std::ranges::equal(of_refs(last), difference.refs)) {
        return;
    }
    for (std::size_t index = 0, done = 0; index < later.size(); ++index) {
        const std::optional<Replacement> both = cover(earlier[index], later[index]);
        if (!both || both->from < done) {
            return;
        }
        done = both->from + both->removed;
    }
    std::ranges::transform(earlier, later, later.begin(),
                           [](const auto& one, const auto& other) { return *cover(one, other); });
    cost_ -= last.cost;
    replacements_.resize(last.first_replacement);
    inserted_.bits.truncate(last.first_inserted.bits);
    inserted_.refs.resize(last.first_inserted.refs);
    edits_.pop_back();
}

void EditLog::add(SnapshotNumber snapshot, Difference& difference, const schema::Value& after) {
    ENTANGLE_ASSERT(snapshot > (edits_.empty() ? floor_ : edits_.back().snapshot),
                    "a snapshot has at most one edit of a parcel");
    absorb_last(difference);
    Edit& edit = edits_.emplace_back(Edit{snapshot, replacements_.size(), difference.bits.size(),
                                          difference.refs.size(), inserted_.size()});
    wire::BitCounter headers;
    for (const bool is_bits : {true, false}) {
        const std::vector<Replacement>& replacements = is_bits ? difference.bits : difference.refs;
        put_replacements(headers, replacements, is_bits, [](std::size_t /*count*/) {});
        // Unsigned arithmetic wraps, so the shift may be negative.
        for (std::size_t shift = 0; const Replacement& each : replacements) {
            if (const std::size_t from = each.from + shift; is_bits) {
                inserted_.bits.append(after.bits.padded_bytes(), from, each.inserted);
            } else {
                std::ranges::copy(std::span{after.refs}.subspan(from, each.inserted),
                                  std::back_inserter(inserted_.refs));
            }
            shift += each.inserted - each.removed;
            replacements_.push_back(each);
        }
    }
    edit.cost = headers.size + cost_of(inserted_.size() - edit.first_inserted);
    cost_ += edit.cost;

    // A quarter goes at a time, so that the rest is seldom moved. A relink may add one edit.
    while (cost_ > cost_of(after.size()) || edits_.size() >= protocol::max_edits) {
        drop_oldest(edits_.size() / 4 + 1);
    }
}

void EditLog::drop_oldest(std::size_t count) {
    if (count == edits_.size()) {
        restart(edits_.back().snapshot);
        return;
    }
    floor_ = edits_[count - 1].snapshot;
    const Edit first = edits_[count];
    const auto drop = [](auto& items, std::size_t number) {
        items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(number));
    };
    drop(edits_, count);
    drop(replacements_, first.first_replacement);
    drop(inserted_.refs, first.first_inserted.refs);
    inserted_.bits.drop_bytes(first.first_inserted.bits / 8);
    cost_ = 0;
    for (Edit& edit : edits_) {
        edit.first_replacement -= first.first_replacement;
        edit.first_inserted =
            edit.first_inserted -
            schema::Extent{first.first_inserted.bits / 8 * 8, first.first_inserted.refs};
        cost_ += edit.cost;
    }
}

std::optional<std::size_t> EditLog::cost_since(SnapshotNumber baseline) const {
    if (baseline < floor_ || since(baseline).empty()) {
        return std::nullopt;
    }
    std::size_t cost = 0;
    for (const Edit& edit : since(baseline)) {
        cost += edit.cost;
    }
    return cost;
}

} // namespace entangle::server
