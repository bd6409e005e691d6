#include "server/encode/record_writer.hpp"

namespace entangle::server {

/// Writes the sections of a record for `walk_record`.
class RecordWriter::Sections : public LaneWriter {
public:
    Sections(const RecordWriter& record, wire::BitWriter& out, const Delta& delta, Scratch& scratch)
        : LaneWriter{out, delta, scratch.restated}, record_{record}, revealed_{scratch.revealed} {}

    void identity() const {
        put_identity(out(), history_.info(record_.entity_).ref, *layout().archetype,
                     history_.catalog(), history_.cadence());
    }
    [[nodiscard]] bool shape() const {
        put_meta(out(), history_.info(record_.entity_).meta, record_.owned_,
                 history_.cadence().tick_of(history_.newest()));
        schema::put_selection(out(), layout(), history_.catalog(), record_.owned_);
        return true;
    }
    [[nodiscard]] std::size_t parcel_count() const { return layout().parcels.size(); }
    [[nodiscard]] bool parcel_flag(std::uint32_t index) const {
        const bool outdated = record_.is_outdated(index);
        out().flag(outdated);
        return outdated;
    }
    void parcel(std::uint32_t index) const;

private:
    /// The references whose targets have come into view since the client's baseline.
    [[nodiscard]] std::span<const Replacement> list_revealed(std::span<const NetRef> refs) const;

    const RecordWriter& record_;
    const EncodeContext& context_ = *record_.context_;
    const SnapshotHistory& history_ = context_.history;
    std::vector<Replacement>& revealed_;
};

/// A client never learns the id of an entity that it may not see.
void RecordWriter::Sections::parcel(std::uint32_t index) const {
    const Layout::ParcelFormat& format = layout().parcels[index];
    const bool is_open = context_.scope.entities()[record_.slot_] != none;
    const auto show = [&](NetRef ref) {
        if (context_.scopes.find_in_snapshot(context_.viewer, ref) != nullptr ||
            (!is_open && context_.scopes.ended().allows(context_.viewer, record_.entity_, ref))) {
            return ref;
        }
        if (is_open) {
            context_.scope.note_hidden(record_.slot_, ref);
        }
        return format.waits ? schema::hidden_ref : NetRef{};
    };
    const StoredParcel& stored = record_.stored(index);
    const SnapshotNumber baseline = record_.acked_.newest;
    const SnapshotNumber now = history_.newest();
    if (!format.has_references || record_.relinked_ <= baseline) {
        stored.write(out(), *format.node, baseline, now, show);
    } else if (is_open && !format.once) {
        stored.write_relinked(out(), *format.node, baseline, now, show,
                              list_revealed(stored.value().refs));
    } else {
        // A last state may name entities that have no slot, and what is sent once may have changed.
        stored.write(out(), *format.node, 0, now, show);
    }
}

std::span<const Replacement>
RecordWriter::Sections::list_revealed(std::span<const NetRef> refs) const {
    revealed_.clear();
    for (std::size_t index = 0; index < refs.size(); ++index) {
        const interest::Watcher* target =
            context_.scopes.find_in_snapshot(context_.viewer, refs[index]);
        if (target != nullptr &&
            context_.scope.slots()[target->slot].opened > record_.acked_.newest) {
            revealed_.push_back({index, 1, 1});
        }
    }
    return revealed_;
}

void RecordWriter::write(wire::BitWriter& out, Scratch& scratch) const {
    const SnapshotHistory& history = context_->history;
    Delta delta{share_.layout, row_->lanes + share_.first_lane};
    Op op = acked_.newest == 0 ? Op::spawn : Op::reshape;
    if (acked_.newest >= row_->reshaped) {
        op = history.find_delta(*row_, share_, acked_, delta) ? op_for(delta) : Op::absolute;
        op = op == Op::delta && !share_.layout->parcels.empty() ? Op::delta_with_mask : op;
    }
    if (context_->scope.entities()[slot_] == none) {
        const std::int64_t age =
            history.cadence().tick_of(history.newest()) - *history.info(entity_).ended;
        put_op(out, Op::ending);
        EndingHeader{static_cast<std::uint32_t>(age), op}.write(out);
    } else if (tells_interval()) {
        put_op(out, Op::paced);
        PacedHeader{context_->scope.slots()[slot_].told_interval, op}.write(out);
    } else {
        put_op(out, op);
    }
    walk_record(op, Sections{*this, out, delta, scratch});
}

bool RecordWriter::is_common() const {
    return !owned_ && relinked_ == 0 &&
           (context_->scope.pacing().intervals().empty() || !tells_interval()) &&
           std::ranges::none_of(share_.layout->parcels, &Layout::ParcelFormat::has_references);
}

bool RecordWriter::is_outdated(std::size_t parcel) const {
    return stored(parcel).is_outdated(acked_.newest, relinked_,
                                      share_.layout->parcels[parcel].has_references);
}

/// A relink does not say whether it was for the interval, so that goes with each. A spawn that does
/// not tell one stands for 1.
bool RecordWriter::tells_interval() const {
    return acked_.newest == 0 ? context_->scope.slots()[slot_].told_interval != 1
                              : relinked_ > acked_.newest;
}

bool RecordWriter::has_more_than_lanes() const {
    for (std::size_t index = 0; index < share_.layout->parcels.size(); ++index) {
        if (is_outdated(index)) {
            return true;
        }
    }
    return tells_interval();
}

} // namespace entangle::server
