#include "replication/record_writer.hpp"

namespace entangle::replication {

ENTANGLE_INLINE RecordWriter::Subject RecordWriter::subject_of(SlotIndex slot) const {
    const EntityIndex entity = view_->entities()[slot];
    const bool special = (view_->block_of(slot).special & bit_of(slot)) != 0;
    const bool owned = special && view_->slot(slot).owned;
    const Store::State& state = store().state(entity);
    return {slot,
            entity,
            &state,
            state.layout->share(owned),
            owned,
            special ? view_->slot(slot).relinked : 0,
            view_->baselines(slot)};
}

ENTANGLE_INLINE bool RecordWriter::find_baselines(const Subject& subject, Update& update) const {
    const Store::State& state = *subject.state;
    const Frame now = store().frame();
    const wire::Ages ages = ages_of(subject.frames, now, state.reshaped, store().cadence().window);
    update.layout = subject.share.layout;
    update.row = state.row + subject.share.first_lane;
    update.extrapolator = wire::Extrapolator{ages};
    return store().find_rows(state, {now - ages[0], now - ages[1], now - ages[2]},
                             subject.share.first_lane, update.baselines);
}

ENTANGLE_INLINE bool RecordWriter::plan(SlotIndex slot, Update& update) const {
    if (view_->entities()[slot] == none) {
        return false;
    }
    const Subject subject = subject_of(slot);
    base::prefetch(subject.state->row);
    if (subject.baseline() < subject.state->reshaped ||
        (std::max(subject.state->parcel_change, subject.relinked) > subject.baseline() &&
         has_outdated_parcels(subject_of(slot)))) {
        base::prefetch_object(store().details(subject.entity));
        return false;
    }
    if (!find_baselines(subject, update)) {
        return false;
    }
    for (const Lane* row : update.baselines) {
        base::prefetch(row);
    }
    return true;
}

void RecordWriter::code(std::span<const SlotIndex> slots, UpdateCoder& coder, Coded* by_slot) {
    for (const SlotIndex slot : slots) {
        if (const EntityIndex entity = view_->entities()[slot]; entity != none) {
            base::prefetch(&store().state(entity));
        }
    }
    const std::uint64_t unplanned = base::widest([&] {
        std::uint64_t others = 0;
        for (std::size_t index = 0; index < slots.size(); ++index) {
            if (plan(slots[index], coder.next())) {
                coder.add(by_slot[slots[index]]);
            } else {
                others |= std::uint64_t{1} << index;
            }
        }
        return others;
    });
    coder.flush();
    each_slot(0, unplanned, [&](std::size_t index) {
        const std::size_t from = coder.longer().stream().size();
        write(slots[index], coder.longer().stream(), false);
        by_slot[slots[index]] = coder.longer().keep(from);
    });
}

void RecordWriter::write(SlotIndex slot, wire::BitWriter& out, bool standalone) {
    if (view_->entities()[slot] == none) {
        put_op(out, view_->slot(slot).destroyed ? Op::despawn : Op::leave);
        return;
    }
    const Subject subject = subject_of(slot);
    if (standalone || subject.baseline() < subject.state->reshaped) {
        write_whole(subject, out);
        return;
    }
    if (Update update; !find_baselines(subject, update)) {
        put_op(out, Op::restate);
        write_lanes(subject, out);
    } else {
        const wire::RowFormat& format = update.layout->row_format;
        put_op(out, Op::wake);
        wire::BitCursor cursor = out.borrow(wire::max_row_bits(format));
        wire::put_moving_lanes(cursor, format, update.row, update.baselines, update.extrapolator);
        wire::put_still_lanes(cursor, format, update.row, update.baselines, false);
        out.give_back(cursor);
    }
    write_parcels(subject, out);
}

void RecordWriter::write_whole(const Subject& subject, wire::BitWriter& out) {
    const Store::Details& details = store().details(subject.entity);
    const Layout& layout = *subject.share.layout;
    put_op(out, subject.baseline() == 0 ? Op::spawn : Op::reshape);
    if (subject.baseline() == 0) {
        put_identity(out, details.ref, *layout.archetype, store().catalog(), store().cadence());
    }
    put_profile(out, details.profile, subject.owned, store().cadence().tick_of(store().frame()));
    schema::put_selection(out, layout, store().catalog(), subject.owned);
    write_lanes(subject, out);
    write_parcels(subject, out);
}

void RecordWriter::write_lanes(const Subject& subject, wire::BitWriter& out) {
    const Lane* row = subject.state->row + subject.share.first_lane;
    wire::BitCursor cursor = out.borrow(wire::max_row_bits(subject.share.layout->row_format));
    for (const wire::LaneFormat format : subject.share.layout->lanes) {
        wire::put_lane(cursor, *row++, format);
    }
    out.give_back(cursor);
}

bool RecordWriter::is_outdated(const Subject& subject, std::size_t parcel) const {
    return store().details(subject.entity).parcels[subject.share.first_parcel + parcel].changed >
               subject.baseline() ||
           (subject.relinked > subject.baseline() &&
            subject.share.layout->parcels[parcel].has_references);
}

bool RecordWriter::has_outdated_parcels(const Subject& subject) const {
    for (std::size_t parcel = 0; parcel < subject.share.layout->parcels.size(); ++parcel) {
        if (is_outdated(subject, parcel)) {
            return true;
        }
    }
    return false;
}

void RecordWriter::write_parcels(const Subject& subject, wire::BitWriter& out) {
    for (std::size_t parcel = 0; parcel < subject.share.layout->parcels.size(); ++parcel) {
        const auto show = [&](NetRef ref) {
            if (scene_.watcher(viewer_, ref) != nullptr) {
                return ref;
            }
            view_->block_of(subject.slot).masked |= bit_of(subject.slot);
            return subject.share.layout->parcels[parcel].waits ? schema::hidden_ref : NetRef{};
        };
        const bool outdated = is_outdated(subject, parcel);
        if (subject.baseline() != 0) {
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
