#include "server/encode/record_writer.hpp"

namespace entangle::server {
namespace {

/// In a layout with no parcels, a mask promises a still lane that has changed.
bool needs_mask(const Delta& delta) {
    for (std::size_t lane = 0; const wire::LaneFormat format : delta.layout->lanes) {
        if (wire::is_still(delta.baselines, lane, format) &&
            delta.row[lane] != delta.baselines[0][lane]) {
            return true;
        }
        ++lane;
    }
    return !delta.layout->parcels.empty();
}

} // namespace

void RecordWriter::write(const EncodeContext& context, SlotIndex slot, wire::BitWriter& out) {
    const SnapshotHistory& history = context.history;
    const bool is_closed = context.scope.entities()[slot] == none;
    if (is_closed && !context.scope.lacks_last_state(slot, history)) {
        put_op(out, context.scope.slots()[slot].destroyed ? Op::despawn : Op::leave);
        return;
    }
    RecordWriter writer{context, slot, context.scope.slots().source_of(slot)};
    Delta delta{writer.share_.layout, writer.row_->lanes + writer.share_.first_lane};
    Op op = writer.acked_[0] == 0 ? Op::spawn : Op::reshape;
    if (writer.acked_[0] >= writer.row_->reshaped) {
        const bool has_baselines =
            history.find_delta(*writer.row_, writer.share_, writer.acked_, delta);
        op = !has_baselines ? Op::absolute : needs_mask(delta) ? Op::delta_with_mask : Op::delta;
    }
    writer.out_ = &out;
    writer.delta_ = &delta;
    if (is_closed) {
        const std::int64_t age =
            history.cadence().tick_of(history.newest()) - *history.info(writer.entity_).ended;
        put_op(out, Op::ending);
        EndingHeader{static_cast<std::uint32_t>(age), op}.write(out);
    } else if (writer.tells_interval()) {
        put_op(out, Op::paced);
        PacedHeader{context.scope.slots()[slot].told_interval, op}.write(out);
    } else {
        put_op(out, op);
    }
    walk_record(op, writer);
}

void RecordWriter::identity() const {
    const SnapshotHistory& history = context_->history;
    put_identity(*out_, history.info(entity_).ref, *share_.layout->archetype, history.catalog(),
                 history.cadence());
}

bool RecordWriter::shape() const {
    const SnapshotHistory& history = context_->history;
    put_meta(*out_, history.info(entity_).meta, owned_,
             history.cadence().tick_of(history.newest()));
    schema::put_selection(*out_, *share_.layout, history.catalog(), owned_);
    return true;
}

/// A client never learns the id of an entity that it may not see.
void RecordWriter::parcel(std::uint32_t index) const {
    const Layout::ParcelFormat& format = share_.layout->parcels[index];
    const bool is_open = context_->scope.entities()[slot_] != none;
    const auto show = [&](NetRef ref) {
        if (context_->scopes.find_watcher(context_->viewer, ref) != nullptr ||
            (!is_open && context_->scopes.ended().allows(context_->viewer, entity_, ref))) {
            return ref;
        }
        if (is_open) {
            context_->scope.note_hidden(slot_, ref);
        }
        return format.waits ? schema::hidden_ref : NetRef{};
    };
    const SnapshotNumber now = context_->history.newest();
    if (!format.has_references || relinked_ <= acked_[0]) {
        stored(index).write(*out_, *format.node, acked_[0], now, show);
    } else if (is_open && !format.once) {
        stored(index).write_relinked(*out_, *format.node, acked_[0], now, show,
                                     list_revealed(stored(index).value().refs));
    } else {
        // A last state may name entities that have no slot, and what is sent once may have changed.
        stored(index).write(*out_, *format.node, 0, now, show);
    }
}

std::span<const Replacement> RecordWriter::list_revealed(std::span<const NetRef> refs) const {
    std::vector<Replacement>& revealed = context_->revealed;
    revealed.clear();
    for (std::size_t index = 0; index < refs.size(); ++index) {
        const interest::Watcher* target =
            context_->scopes.find_watcher(context_->viewer, refs[index]);
        if (target != nullptr && context_->scope.slots()[target->slot].opened > acked_[0]) {
            revealed.push_back({index, 1, 1});
        }
    }
    return revealed;
}

bool RecordWriter::is_outdated(std::size_t parcel) const {
    return stored(parcel).is_outdated(acked_[0], relinked_,
                                      share_.layout->parcels[parcel].has_references);
}

/// A relink does not say whether it was for the interval, so that goes with each. A spawn that does
/// not tell one stands for 1.
bool RecordWriter::tells_interval() const {
    return acked_[0] == 0 ? context_->scope.slots()[slot_].told_interval != 1
                          : relinked_ > acked_[0];
}

bool RecordWriter::has_more_than_lanes() const {
    for (std::size_t index = 0; index < parcel_count(); ++index) {
        if (is_outdated(index)) {
            return true;
        }
    }
    return tells_interval();
}

} // namespace entangle::server
