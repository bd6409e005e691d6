#pragma once

#include "replication/slot_history.hpp"
#include "schema/value.hpp"

namespace entangle::replication {

/// Turns a packet's records back into states. It knows no registry, and changes nothing until the
/// whole packet has been read and found sound.
class Decoder {
public:
    /// Where a list of records came from.
    struct Source {
        Frame frame = 0;
        /// Its packet's number, and the horizon that the packet names.
        std::uint32_t sequence = 0;
        Horizon echo;
        /// It is a large transfer instead, whose records stand alone.
        bool transfer = false;
    };

    enum class Outcome : std::uint8_t { sound, malformed, stale };

    /// A spawn's or reshape's word on who the entity is.
    struct Head {
        NetRef ref;
        Profile profile;
        bool owned = false;
    };

    struct Parcel {
        std::uint32_t index = 0;
        schema::Value value;
    };

    struct Record {
        Op op{};
        /// Set by `commit`: whether it is the newest for its slot, and whether it opens the slot.
        bool newest = false;
        bool opens = false;
        SlotIndex slot = 0;
        /// Null for a removal.
        const Layout* layout = nullptr;
        std::uint32_t first_lane = 0;
        std::uint32_t first_parcel = 0;
        std::uint32_t parcel_count = 0;
        std::uint32_t head = 0;
    };

    Decoder(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities);

    Outcome parse(wire::BitReader& in, const Source& source);

    /// Takes in what was last parsed, and calls `apply(record)` for each usable record. `oldest`
    /// is the earliest horizon that any packet can still name. Shortly before, `expect(slot,
    /// closely)` is called twice.
    template <typename Expect, typename Apply>
    void commit(Horizon oldest, const Expect& expect, const Apply& apply) {
        base::pipeline(
            records_.size(), [&](std::size_t index) { expect(records_[index].slot, false); },
            [&](std::size_t index) { expect(records_[index].slot, true); },
            [&](std::size_t index) {
                if (commit(records_[index], oldest)) {
                    apply(records_[index]);
                }
            });
    }

    [[nodiscard]] const Lane* lanes(const Record& record) const {
        return lanes_.data() + record.first_lane;
    }
    [[nodiscard]] const Head& head(const Record& record) const { return heads_[record.head]; }
    /// The parcels that changed.
    [[nodiscard]] const Parcel& parcel(const Record& record, std::size_t index) const {
        return parcels_[record.first_parcel + index];
    }
    [[nodiscard]] const Cadence& cadence() const { return cadence_; }

    /// Like `Layouts::sweep`, for those used outside the decoder. It ends the last parse's records.
    template <typename ListUsed>
    void sweep_layouts(const ListUsed& list_used) {
        layouts_.sweep([&](auto keep) {
            list_used(keep);
            for (const Slot& slot : slots_) {
                keep(slot.layout);
            }
        });
    }

private:
    struct Slot {
        const Layout* layout = nullptr;
        SlotHistory history;
        /// The frames of its newest record, and of the oldest in its present shape.
        Frame newest = 0;
        Frame floor = 0;
        /// Records from before this are of no use: it was removed, or a transfer replaced them.
        Frame barrier = 0;
        std::uint32_t serial = 0;
        /// The last parse that named it.
        std::uint32_t parse = 0;
        bool open = false;
        NetRef ref;
    };

    /// What an update of a slot would be read against.
    struct Forecast {
        /// The first is null if the slot can take no update from this packet.
        wire::Baselines rows{};
        std::size_t first_guess = 0;
    };

    Outcome parse_records(wire::BitReader& in, Addressing addressing);
    ENTANGLE_OUT_OF_LINE void forecast(SlotIndex first, std::size_t count);
    Outcome parse_record(wire::BitReader& in, Record& record);
    ENTANGLE_OUT_OF_LINE void parse_whole(wire::BitReader& in, Record& record, const Slot& slot);
    void parse_update(wire::BitReader& in, Record& record, const Slot& slot);
    Lane* add_row(Record& record);
    ENTANGLE_OUT_OF_LINE void parse_lanes(wire::BitReader& in, Record& record);
    ENTANGLE_OUT_OF_LINE void parse_parcels(wire::BitReader& in, Record& record);
    bool commit(Record& record, Horizon oldest);
    ENTANGLE_OUT_OF_LINE bool commit_whole(const Record& record, Slot& slot) const;

    const schema::Catalog* catalog_;
    Cadence cadence_;
    std::size_t max_slots_;
    schema::Layouts layouts_;
    std::vector<Slot> slots_;

    Source source_;
    std::uint32_t parses_ = 0;
    /// For some slots in a row, where the list is dense enough for most to be used.
    std::array<Forecast, 16> forecasts_{};
    SlotIndex first_forecast_ = 0;
    std::size_t forecast_count_ = 0;
    std::size_t forecast_length_ = 1;
    std::vector<wire::Extrapolator::Guesses> guesses_;
    std::vector<Record> records_;
    std::vector<Head> heads_;
    std::vector<Lane> lanes_;
    std::size_t lane_count_ = 0;
    base::Ring<Parcel> parcels_;
    schema::Selection selection_;
    schema::Codec codec_;
};

} // namespace entangle::replication
