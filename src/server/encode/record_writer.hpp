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
    /// The shared records that fit the scope's steady slots, if there are any.
    RecordTable table =
        shared.find(scope.acks().steady_ages(history.newest(), history.cadence().window));
};

/// Decides which record brings one slot of one client up to date, and writes it.
class RecordWriter {
public:
    /// A thread's scratch space.
    struct Scratch {
        std::vector<Replacement> revealed;
        wire::RestatedBaselines restated;
    };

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
        if (acked_.newest < row_->reshaped ||
            (std::max(row_->parcel_change, relinked_) > acked_.newest &&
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

    /// Writes the record of a slot that has a state to send, in full form and without its address.
    void write(wire::BitWriter& out, Scratch& scratch) const;
    /// Whether every client that has acknowledged the same would get the same record.
    [[nodiscard]] bool is_common() const;
    [[nodiscard]] AckedSnapshots acked() const { return acked_; }

private:
    class Sections;

    [[nodiscard]] const StoredParcel& stored(std::size_t index) const {
        return context_->history.info(entity_).parcels[share_.first_parcel + index];
    }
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
};

} // namespace entangle::server
