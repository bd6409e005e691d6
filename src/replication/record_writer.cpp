#include "replication/record_writer.hpp"

namespace entangle::replication {

void RecordWriter::write(SlotIndex slot, wire::BitWriter& out, bool standalone) {
    const EntityIndex entity = view_->entities()[slot];
    if (entity == none) {
        put_op(out, view_->slot(slot).destroyed ? Op::despawn : Op::leave);
        return;
    }
    const View::Block& block = view_->block_of(slot);
    const bool steady = (block.steady() & bit_of(slot)) != 0;
    if (steady && table_ != nullptr && !standalone && table_->copy(store().ranks()[entity], out)) {
        return;
    }
    const bool special = (block.special & bit_of(slot)) != 0;
    const bool owned = special && view_->slot(slot).owned;
    const Store::State& state = store().state(entity);
    const std::array<Frame, 3> frames = view_->baselines(slot);
    const Subject subject{slot,     entity,
                          &state,   state.layout->share(owned),
                          owned,    special ? view_->slot(slot).relinked : 0,
                          frames[0]};
    if (standalone || frames[0] < state.reshaped) {
        write_whole(subject, out);
        return;
    }
    if (store().row_at(state, frames[0]) == nullptr) {
        put_op(out, Op::restate);
        write_lanes(subject, out);
        write_parcels(subject, out);
        return;
    }
    const Frame now = store().frame();
    const wire::Ages ages = ages_of(frames, now, state.reshaped, store().cadence().window);
    const auto row = [&](std::uint32_t age) {
        return store().row_at(state, now - age) + subject.share.first_lane;
    };
    const Layout& layout = *subject.share.layout;
    wire::BitCursor cursor = out.borrow(max_update_bits(layout));
    const bool woken =
        put_update(cursor, layout.lanes, row(0), {row(ages[0]), row(ages[1]), row(ages[2])},
                   wire::Predictor{ages}, has_outdated_parcels(subject));
    out.give_back(cursor);
    if (woken) {
        write_parcels(subject, out);
    }
}

void RecordWriter::write_whole(const Subject& subject, wire::BitWriter& out) {
    const Store::Details& details = store().details(subject.entity);
    const Layout& layout = *subject.share.layout;
    put_op(out, subject.baseline == 0 ? Op::spawn : Op::reshape);
    if (subject.baseline == 0) {
        put_identity(out, details.ref, *layout.archetype, store().catalog(), store().cadence());
    }
    put_profile(out, details.profile, subject.owned, store().cadence().tick_of(store().frame()));
    schema::put_selection(out, layout, store().catalog(), subject.owned);
    write_lanes(subject, out);
    write_parcels(subject, out);
}

void RecordWriter::write_lanes(const Subject& subject, wire::BitWriter& out) {
    const Lane* row = subject.state->row + subject.share.first_lane;
    wire::BitCursor cursor = out.borrow(max_update_bits(*subject.share.layout));
    for (const wire::LaneFormat format : subject.share.layout->lanes) {
        wire::put_lane(cursor, *row++, format);
    }
    out.give_back(cursor);
}

bool RecordWriter::is_outdated(const Subject& subject, std::size_t parcel) const {
    return store().details(subject.entity).parcels[subject.share.first_parcel + parcel].changed >
               subject.baseline ||
           (subject.relinked > subject.baseline &&
            subject.share.layout->parcels[parcel].has_references);
}

bool RecordWriter::has_outdated_parcels(const Subject& subject) const {
    if (std::max(subject.state->parcel_change, subject.relinked) <= subject.baseline) {
        return false;
    }
    for (std::size_t parcel = 0; parcel < subject.share.layout->parcels.size(); ++parcel) {
        if (is_outdated(subject, parcel)) {
            return true;
        }
    }
    return false;
}

void RecordWriter::write_parcels(const Subject& subject, wire::BitWriter& out) {
    const auto show = [&](NetRef ref) {
        if (scene_.watcher(viewer_, ref) != nullptr) {
            return ref;
        }
        view_->block_of(subject.slot).masked |= bit_of(subject.slot);
        return schema::hidden_ref;
    };
    for (std::size_t parcel = 0; parcel < subject.share.layout->parcels.size(); ++parcel) {
        const bool outdated = is_outdated(subject, parcel);
        if (subject.baseline != 0) {
            out.flag(outdated);
        }
        if (outdated) {
            schema::put_value(
                out,
                store().details(subject.entity).parcels[subject.share.first_parcel + parcel].value,
                show);
        }
    }
}

void RecordWriter::find_relinks() {
    if (view_->last_opening() <= view_->last_frame()) {
        return;
    }
    for (std::size_t block = 0; block < view_->blocks().size(); ++block) {
        each_slot(block, view_->blocks()[block].masked, [&](SlotIndex slot) {
            bool revealed = false;
            bool hidden = false;
            for (const Store::Parcel& parcel : store().details(view_->entities()[slot]).parcels) {
                for (const NetRef ref : parcel.value.refs) {
                    const interest::Watcher* target = scene_.watcher(viewer_, ref);
                    hidden |= ref && target == nullptr;
                    revealed |=
                        target != nullptr && view_->slot(target->slot).opened > view_->last_frame();
                }
            }
            if (revealed) {
                view_->relink(slot, store().frame());
            }
            view_->block_of(slot).masked &= hidden ? ~Bits{0} : ~bit_of(slot);
        });
    }
}

} // namespace entangle::replication
