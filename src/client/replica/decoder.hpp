#pragma once

#include "base/prefetch.hpp"
#include "client/replica/mirror.hpp"
#include "client/replica/slot_history.hpp"
#include "protocol/parcels/parcel_reader.hpp"

namespace entangle::client {

/// Turns lists of records back into rows and parcels. It knows no registry. `parse` changes nothing
/// that lasts, so a packet that turns out malformed leaves no trace; only `commit` does.
class Decoder {
public:
    /// Where a list of records came from.
    struct Source {
        SnapshotNumber snapshot = 0;
        /// The packet's number, and the horizon that the packet echoes.
        std::uint32_t sequence = 0;
        Horizon echo;
        /// The list is a transfer and not a packet, and `echo` is what its header names.
        bool transfer = false;
    };

    enum class Parsed : std::uint8_t { sound, malformed, stale, too_many_layouts };

    /// Far more than a game uses, and few enough that a server cannot fill memory with them.
    static constexpr std::size_t max_layouts = 65'536;
    [[nodiscard]] static Error layouts_exceeded() {
        return {Cause::limit_exceeded, "a client's entities have more than the limit of 65,536 "
                                       "combinations of components, or than "
                                       "ClientLimits::max_foreign_bytes allows; turn some tags "
                                       "into fields"};
    }

    /// What a spawn or reshape says before its lanes. A last state has one too.
    struct Head {
        NetRef ref;
        EntityMeta meta;
        bool owned = false;
        /// Of a last state: the tick at which the entity reached it.
        Tick last_tick{};
    };

    struct DecodedParcel {
        std::uint32_t index = 0;
        schema::Value value;
    };

    struct Record {
        Op op{};
        /// Set by `commit`: no later snapshot has told of the slot.
        bool newest = false;
        /// Set by `commit`: the slot was free until this record.
        bool opens = false;
        /// This is the entity's last state, and the next record is its despawn.
        bool last = false;
        /// The entity's interval between sends, or 0 if the record does not tell.
        std::uint8_t interval = 0;
        SlotIndex slot = 0;
        /// Null for a removal.
        const Layout* layout = nullptr;
        /// Places in the decoder's own lists; see `lanes`, `parcel` and `head`.
        std::uint32_t first_lane = 0;
        std::uint32_t first_parcel = 0;
        std::uint32_t parcel_count = 0;
        std::uint32_t head = 0;
    };

    /// Gives a slot's newest state in the decoder's own catalog, or null.
    using FindMirror = std::function<const Mirror*(SlotIndex)>;

    /// Edits are applied to copies of the mirrors' parcels, so a record's parcels are whole.
    /// `max_bytes` bounds the layouts and one list's parcels, where the catalog does not.
    Decoder(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities,
            FindMirror find_mirror, std::size_t max_bytes = SIZE_MAX);

    Parsed parse(wire::BitReader& in, const Source& source);

    /// Keeps what was last parsed as future baselines, and calls `apply(record)` for each usable
    /// record. `oldest` is the earliest horizon that any packet can still echo. A few records
    /// ahead, `prefetch(slot, closely)` is called twice: with false, then with true.
    template <typename Prefetch, typename Apply>
    void commit(Horizon oldest, const Prefetch& prefetch, const Apply& apply) {
        base::pipeline(
            records_.size(), [&](std::size_t index) { prefetch(records_[index].slot, false); },
            [&](std::size_t index) { prefetch(records_[index].slot, true); },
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
    /// One of the `parcel_count` parcels that the record carried.
    [[nodiscard]] const DecodedParcel& parcel(const Record& record, std::size_t index) const {
        return parcels_[record.first_parcel + index];
    }
    /// A record like the one being applied, in another layout. The next two give it its state. It
    /// lasts until the next call.
    [[nodiscard]] Record restate(const Record& record, const Layout& layout);
    void set_lanes(const Record& restated, std::span<const Lane> lanes) {
        std::ranges::copy(lanes, lanes_.data() + restated.first_lane);
    }
    [[nodiscard]] schema::Value& add_parcel(Record& restated, std::uint32_t index);

    /// A spawn with all of a slot's state, as if it had just been committed.
    [[nodiscard]] Record recap(const Mirror& state);
    /// This decoder's equal of another's layout.
    [[nodiscard]] const Layout& own_layout(const Layout& other) {
        return layouts_.get(*other.archetype, other.selection);
    }
    void set_find_mirror(FindMirror find_mirror) { find_mirror_ = std::move(find_mirror); }

    [[nodiscard]] SnapshotNumber max_lateness() const { return max_lateness_; }
    [[nodiscard]] const Cadence& cadence() const { return cadence_; }

    /// The baselines that a delta for the slot would be read against, and their ages. The first row
    /// is null if there are none.
    ENTANGLE_INLINE wire::Ages find_baselines(SlotIndex slot, SnapshotNumber now, Horizon echo,
                                              wire::Baselines& rows) const {
        rows[0] = nullptr;
        // A reshape empties the ring, so `BaselineRange::floor` can be 0.
        return slot < slots_.size() && slots_[slot].layout != nullptr
                   ? slots_[slot].history.find(echo, {now, 0, cadence_.window}, rows)
                   : wire::Ages{};
    }

    /// `held` lists the layouts that are used outside the decoder.
    void validate(std::vector<const Layout*> held) const;

    /// Like `Layouts::sweep`, where `list_used` lists the layouts used outside the decoder. It
    /// invalidates the last parse's records.
    template <typename ListUsed>
    void sweep_layouts(bool at_once, const ListUsed& list_used) {
        const auto list_all = [&](auto keep) {
            list_used(keep);
            for (const Slot& slot : slots_) {
                keep(slot.layout);
            }
        };
        layouts_.sweep(list_all, at_once);
    }
    /// While this holds, no list that states a shape is sound.
    [[nodiscard]] bool has_too_many_layouts() const {
        return layouts_.size() > max_layouts || layouts_.bytes() > max_bytes_;
    }

private:
    struct Slot {
        const Layout* layout = nullptr;
        SlotHistory history;
        /// The snapshots of the slot's newest record, and of the oldest one since its last reshape.
        SnapshotNumber newest = 0;
        SnapshotNumber shape_since = 0;
        /// The snapshot of the last removal or transfer. Records up to it are of no use.
        SnapshotNumber obsolete_until = 0;
        std::uint32_t reshapes = 0;
        /// The last parse that named the slot. A list may name each slot only once.
        std::uint32_t parse = 0;
        bool open = false;
        /// The removal had a last state, at `shape_since`.
        bool ended = false;
        NetRef ref;
    };

    /// The baselines of a slot, and where its guessed lanes start in `guesses_`.
    struct Forecast {
        /// The first is null if the slot can take no delta from this packet.
        wire::Baselines rows{};
        std::size_t first_guess = 0;
    };

    class RecordReader;

    ENTANGLE_OUT_OF_LINE void forecast(SlotIndex first, std::size_t count);
    Parsed parse_record(wire::BitReader& in, Record& record);
    ENTANGLE_OUT_OF_LINE Parsed parse_ending(wire::BitReader& in, SlotIndex slot);
    ENTANGLE_OUT_OF_LINE Parsed parse_paced(wire::BitReader& in, SlotIndex slot);
    ENTANGLE_OUT_OF_LINE void parse_pivots(wire::BitReader& in, const Record& record);
    ENTANGLE_OUT_OF_LINE bool parse_shape(wire::BitReader& in, Record& record);
    ENTANGLE_OUT_OF_LINE void parse_parcel(wire::BitReader& in, Record& record,
                                           std::uint32_t index);
    [[nodiscard]] bool make_parcels(Bytes bytes);
    Lane* add_row(Record& record);
    bool commit(Record& record, Horizon oldest);
    ENTANGLE_OUT_OF_LINE bool commit_last_state(const Record& record, Slot& slot) const;
    ENTANGLE_OUT_OF_LINE bool commit_shape(const Record& record, Slot& slot) const;

    const schema::Catalog* catalog_;
    FindMirror find_mirror_;
    std::size_t max_bytes_;
    Cadence cadence_;
    SnapshotNumber max_lateness_ = cadence_.max_lateness(catalog_->tick_rate);
    std::size_t max_slots_;
    schema::Layouts layouts_;
    std::vector<Slot> slots_;

    Source source_;
    std::uint32_t parses_ = 0;
    /// For `forecast_count_` slots from `first_forecast_`. In a sparse list that is one at a time.
    std::array<Forecast, 16> forecasts_{};
    SlotIndex first_forecast_ = 0;
    std::size_t forecast_count_ = 0;
    std::size_t forecast_length_ = 1;
    std::vector<wire::Extrapolator::Guesses> guesses_;
    wire::RestatedBaselines restated_;
    std::vector<Record> records_;
    std::vector<Head> heads_;
    std::vector<Lane> lanes_;
    std::size_t lane_count_ = 0;
    /// With their indices. They become `parcels_` only once the whole list has proved sound.
    std::vector<std::pair<std::uint32_t, protocol::CheckedParcel>> checked_;
    base::Ring<DecodedParcel> parcels_;
    /// What the last spawn named.
    const schema::Archetype* archetype_ = nullptr;
    schema::Selection selection_;
    protocol::ParcelReader parcel_reader_;
};

} // namespace entangle::client
