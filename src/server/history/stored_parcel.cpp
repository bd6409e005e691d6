#include "server/history/stored_parcel.hpp"

namespace entangle::server {
namespace {

/// No edit is much shorter than this.
constexpr std::size_t min_edited_bits = 64;
/// Packing could not save much on fewer bits.
constexpr std::size_t min_packed_bits = 512;

} // namespace

void StoredParcel::change(const schema::Node& node, const schema::Value& value, SnapshotNumber now,
                          ValueDiffer& differ) {
    if (changed_ != 0 && changed_ < now && node.has_collection() &&
        EditLog::cost_of(value.size()) >= min_edited_bits) {
        if (!edits_) {
            edits_ = std::make_unique<EditLog>();
            edits_->restart(changed_);
        }
        edits_->add(now, differ.compare(node, value_, value), value);
        changed_ = now;
    } else {
        renew(now);
    }
    set(node, value);
}

void StoredParcel::set(const schema::Node& node, const schema::Value& value) {
    value_ = value;
    if (!large_ && node.has_collection() && value.bits.size() >= min_packed_bits) {
        large_ = std::make_unique<Large>();
    }
    if (large_) {
        large_->is_packed = false;
    }
}

void StoredParcel::renew(SnapshotNumber now) {
    changed_ = now;
    if (edits_) {
        edits_->restart(now);
    }
}

bool StoredParcel::is_worth_relinking(const schema::Node& node, SnapshotNumber baseline,
                                      std::size_t revealed) const {
    std::optional<std::size_t> edited = 0;
    if (changed_ > baseline) {
        edited = edits_ ? edits_->cost_since(baseline) : std::nullopt;
    }
    // A replacement's place costs about as much as its reference.
    return node.has_collection() && edited &&
           *edited + EditLog::cost_of({0, 2 * revealed + 1}) < EditLog::cost_of(value_.size());
}

protocol::ParcelForm StoredParcel::best_form(const schema::Node& node,
                                             SnapshotNumber baseline) const {
    using enum protocol::ParcelForm;
    const std::optional<std::size_t> edited = edits_ ? edits_->cost_since(baseline) : std::nullopt;
    if (!large_ || edited.value_or(min_packed_bits) < min_packed_bits) {
        return edited ? edits : plain;
    }
    const std::scoped_lock lock{large_->mutex};
    if (!std::exchange(large_->is_packed, true)) {
        large_->packed.clear();
        protocol::put_packed(large_->packed, node, value_.bits);
    }
    const std::size_t whole = std::min(large_->packed.size(), value_.bits.size());
    if (edited && *edited <= EditLog::cost_of({whole, value_.refs.size()})) {
        return edits;
    }
    return whole < value_.bits.size() ? packed : plain;
}

} // namespace entangle::server
