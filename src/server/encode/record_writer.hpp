#pragma once

#include "server/encode/shared_records.hpp"
#include "server/scope/scopes.hpp"

namespace entangle::server {

/// What writing one client's snapshot works on. Only the client's own scope changes meanwhile, so
/// threads can write different clients at once.
struct EncodeContext {
    const SnapshotHistory& history;
    const Scopes& scopes;
    const SharedRecords& shared;
    ViewerIndex viewer;
    ClientScope& scope;
    /// The thread's scratch space for `RecordWriter`.
    std::vector<Replacement>& revealed;
    /// The shared records that fit the scope's steady slots, if there are any.
    SharedRecords::Table table = shared.find(scope.acks().steady_ages(history.newest()));
};

/// Decides which record brings one slot of one client up to date, and writes it.
class RecordWriter {
public:
    /// `entity` is the slot's, or the last state of a slot that is despawning.
    ENTANGLE_INLINE RecordWriter(const EncodeContext& context, SlotIndex slot, EntityIndex entity)
        : context_{&context},
          slot_{slot},
          entity_{entity},
          row_{&context.history.row(entity_)},
          owned_{context.scope.slots().is_owned(slot)},
          share_{row_->layout->share(owned_)},
          relinked_{context.scope.slots().is(&Block::unshareable, slot)
                        ? context.scope.slots()[slot].relinked
                        : 0},
          acked_{context.scope.acked(slot)} {}

    /// If the record is a delta with no parcel, fills in `delta` for a `DeltaEncoder` and returns
    /// true. Either way it starts loading what the record needs.
    ENTANGLE_INLINE bool plan(Delta& delta) const {
        base::prefetch(row_->lanes);
        // The copy lets the compiler keep this object in registers.
        if (acked_[0] < row_->reshaped || (std::max(row_->parcel_change, relinked_) > acked_[0] &&
                                           RecordWriter{*this}.has_more_than_lanes())) {
            base::prefetch_object(context_->history.info(entity_));
            return false;
        }
        if (!context_->history.find_delta(*row_, share_, acked_, delta)) {
            return false;
        }
        for (const Lane* baseline : delta.baselines) {
            base::prefetch(baseline);
        }
        return true;
    }

    /// Writes any slot's record, without its address.
    static void write(const EncodeContext& context, SlotIndex slot, wire::BitWriter& out);

    // The sections of the record, for `walk_record`.
    void identity() const;
    [[nodiscard]] bool shape() const;
    void absolute_lanes() const {
        put_lanes([&](wire::BitCursor& out) { put_absolute_lanes(out, *delta_); });
    }
    void moving_lanes() const {
        put_lanes([&](wire::BitCursor& out) { put_moving_lanes(out, *delta_); });
    }
    void still_lanes() const {
        put_lanes([&](wire::BitCursor& out) { put_still_lanes(out, *delta_); });
    }
    [[nodiscard]] std::size_t parcel_count() const { return share_.layout->parcels.size(); }
    [[nodiscard]] bool parcel_flag(std::uint32_t index) const {
        const bool outdated = is_outdated(index);
        out_->flag(outdated);
        return outdated;
    }
    void parcel(std::uint32_t index) const;

private:
    void put_lanes(const auto& put) const {
        wire::BitCursor cursor = out_->borrow(wire::max_row_bits(share_.layout->row_format));
        put(cursor);
        out_->give_back(cursor);
    }
    [[nodiscard]] const StoredParcel& stored(std::size_t index) const {
        return context_->history.info(entity_).parcels[share_.first_parcel + index];
    }
    /// The references whose targets have come into view since the client's baseline.
    [[nodiscard]] std::span<const Replacement> list_revealed(std::span<const NetRef> refs) const;
    [[nodiscard]] bool is_outdated(std::size_t parcel) const;
    [[nodiscard]] bool tells_interval() const;
    [[nodiscard]] ENTANGLE_OUT_OF_LINE bool has_more_than_lanes() const;

    const EncodeContext* context_;
    SlotIndex slot_;
    EntityIndex entity_;
    const Row* row_;
    bool owned_;
    Layout::Share share_;
    SnapshotNumber relinked_;
    AckedSnapshots acked_;
    // Set while `write` runs.
    wire::BitWriter* out_ = nullptr;
    const Delta* delta_ = nullptr;
};

} // namespace entangle::server
