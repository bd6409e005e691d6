#include "client/replica/decoder.hpp"

namespace entangle::client {

Decoder::Decoder(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities,
                 FindMirror find_mirror, std::size_t max_bytes)
    // Slots whose removal is not yet acknowledged are in use too.
    : catalog_{&catalog},
      find_mirror_{std::move(find_mirror)},
      max_bytes_{max_bytes},
      cadence_{cadence},
      max_slots_{std::min<std::size_t>(max_entities, 1U << 28U) * 4 + 1024},
      layouts_{catalog} {}

/// Reads the sections of one record for `walk_record`.
class Decoder::RecordReader {
public:
    Decoder& decoder;
    wire::BitReader& in;
    Record& record;

    void identity() const {
        Head& head = decoder.heads_.back();
        record.interval = std::max<std::uint8_t>(record.interval, record.last ? 0 : 1);
        decoder.archetype_ = &get_identity(in, head.ref, *decoder.catalog_, decoder.cadence_);
    }
    [[nodiscard]] bool shape() const { return decoder.parse_shape(in, record); }
    void absolute_lanes() const { get_absolute_lanes(in, *record.layout, decoder.add_row(record)); }
    void pivots() const { decoder.parse_pivots(in, record); }
    [[nodiscard]] ENTANGLE_INLINE bool moving_lanes() const {
        const std::size_t start = in.position();
        wire::get_moving_lanes(in, record.layout->row_format, decoder.add_row(record),
                               &decoder.guesses_[forecast().first_guess]);
        return in.position() != start;
    }
    void filler() const {
        if (!in.flag()) {
            in.fail();
        }
    }
    void still_lanes(Op op) const {
        get_still_lanes(in, op, *record.layout, decoder.lanes_.data() + record.first_lane,
                        forecast().rows);
    }
    [[nodiscard]] std::size_t parcel_count() const {
        return in.failed() ? 0 : record.layout->parcels.size();
    }
    [[nodiscard]] bool parcel_flag(std::uint32_t /*index*/) const { return in.flag(); }
    void parcel(std::uint32_t index) const { decoder.parse_parcel(in, record, index); }

    [[nodiscard]] const Forecast& forecast() const {
        return decoder.forecasts_[record.slot - decoder.first_forecast_];
    }
};

ENTANGLE_INLINE Decoder::Parsed Decoder::parse_record(wire::BitReader& in, Record& record) {
    if (record.slot >= slots_.size()) {
        if (record.slot >= max_slots_) {
            return Parsed::malformed;
        }
        slots_.resize(record.slot + std::size_t{1});
    }
    Slot& slot = slots_[record.slot];
    if (std::exchange(slot.parse, parses_) == parses_ ||
        (!is_removal(record.op) && record.op != Op::spawn && slot.layout == nullptr)) {
        return Parsed::malformed;
    }
    const RecordReader reader{*this, in, record};
    if (has_shape(record.op)) {
        if ((slot.ended || record.last) && source_.snapshot < slot.shape_since) {
            return Parsed::stale;
        }
        record.head = static_cast<std::uint32_t>(heads_.size());
        heads_.push_back({.ref = slot.ref});
    } else if (!is_removal(record.op)) {
        if (source_.snapshot < slot.shape_since) {
            // A newer packet overtook this one, and took the slot's shape and baselines with it.
            return Parsed::stale;
        }
        if (record.slot - first_forecast_ >= forecast_count_) {
            forecast(record.slot, forecast_length_);
        }
        if (reader.forecast().rows[0] == nullptr) {
            // A transfer that overtook this packet may have dropped every older row.
            return source_.snapshot <= slot.obsolete_until ? Parsed::stale : Parsed::malformed;
        }
        record.layout = slot.layout;
    }
    walk_record(record.op, reader);
    return in.failed() ? Parsed::malformed : Parsed::sound;
}

/// Adds two records: the last state, and a despawn.
Decoder::Parsed Decoder::parse_ending(wire::BitReader& in, SlotIndex slot) {
    const EndingHeader header = EndingHeader::read(in);
    Record state{.op = header.op, .last = true, .slot = slot};
    const Parsed parsed = in.failed() ? Parsed::malformed : parse_record(in, state);
    if (parsed == Parsed::sound) {
        if (!has_shape(state.op)) {
            state.head = static_cast<std::uint32_t>(heads_.size());
            heads_.emplace_back();
        }
        heads_.back().last_tick = cadence_.tick_of(source_.snapshot) - std::int64_t{header.age};
        records_.push_back(state);
        records_.push_back({.op = Op::despawn, .slot = slot});
    }
    return parsed;
}

Decoder::Parsed Decoder::parse_paced(wire::BitReader& in, SlotIndex slot) {
    const PacedHeader header = PacedHeader::read(in);
    records_.push_back({.op = header.op, .interval = header.interval, .slot = slot});
    return in.failed() ? Parsed::malformed : parse_record(in, records_.back());
}

Decoder::Parsed Decoder::parse(wire::BitReader& in, const Source& source) {
    source_ = source;
    ++parses_;
    records_.clear();
    heads_.clear();
    checked_.clear();
    for (; !parcels_.empty(); parcels_.pop_back()) {
        parcels_.back().value.trim();
    }
    lane_count_ = 0;
    Parsed parsed = Parsed::sound;
    if (const std::optional<Addressing> addressing = get_opening(in)) {
        forecast_count_ = 0;
        forecast_length_ = addressing->sparse ? 1 : forecasts_.size();
        base::with_simd([&] {
            get_records(in, *addressing, [&](SlotIndex slot, Op op) {
                if (op >= Op::ending) [[unlikely]] {
                    parsed = op == Op::ending ? parse_ending(in, slot) : parse_paced(in, slot);
                    return parsed == Parsed::sound;
                }
                Record& record = records_.emplace_back();
                record.op = op;
                record.slot = slot;
                return (parsed = parse_record(in, record)) == Parsed::sound;
            });
        });
    }
    return parsed != Parsed::sound || (in.finished() && make_parcels(in.bytes()))
               ? parsed
               : Parsed::malformed;
}

/// Guesses do not depend on the packet's bits, so several slots' can be worked out side by side.
void Decoder::forecast(SlotIndex first, std::size_t count) {
    first_forecast_ = first;
    forecast_count_ = std::min(count, slots_.size() - first);
    for (std::size_t slot = first + count; slot < std::min(first + 2 * count, slots_.size());
         ++slot) {
        slots_[slot].history.prefetch(source_.echo, source_.snapshot);
    }
    base::with_simd([&] {
        std::size_t guessed = 0;
        // Neighbours mostly have the same ages. No baseline has an age of 0.
        wire::Ages last_ages{};
        wire::Extrapolator::Terms terms{};
        for (SlotIndex index = 0; index < forecast_count_; ++index) {
            wire::Baselines& rows = forecasts_[index].rows;
            const wire::Ages ages =
                find_baselines(first + index, source_.snapshot, source_.echo, rows);
            if (rows[0] == nullptr) {
                continue;
            }
            const wire::RowFormat& format = slots_[first + index].layout->row_format;
            if (guessed + format.size() >= guesses_.size()) [[unlikely]] {
                guesses_.resize(2 * (guessed + format.size()) + 1);
            }
            forecasts_[index].first_guess = guessed;
            if (((ages[0] ^ last_ages[0]) | (ages[1] ^ last_ages[1]) | (ages[2] ^ last_ages[2])) !=
                0) {
                terms = wire::Extrapolator{ages}.repeated();
                last_ages = ages;
            }
            for (std::size_t lane = 0; lane < format.size(); lane += wire::pack_lanes) {
                guesses_[guessed++] = wire::Extrapolator::guess(terms, format, rows, lane);
            }
        }
    });
}

/// Replaces the slot's forecast by one from the restated baselines.
void Decoder::parse_pivots(wire::BitReader& in, const Record& record) {
    Forecast& forecast = forecasts_[record.slot - first_forecast_];
    const wire::Extrapolator extrapolator{
        find_baselines(record.slot, source_.snapshot, source_.echo, forecast.rows)};
    get_pivots(in, *record.layout, forecast.rows, restated_);
    const wire::RowFormat& format = record.layout->row_format;
    for (std::size_t lane = 0; lane < format.size(); lane += wire::pack_lanes) {
        guesses_[forecast.first_guess + lane / wire::pack_lanes] =
            extrapolator.guess(format, forecast.rows, lane);
    }
}

bool Decoder::parse_shape(wire::BitReader& in, Record& record) {
    const Slot& slot = slots_[record.slot];
    Head& head = heads_.back();
    const schema::Archetype& archetype =
        record.op == Op::spawn ? *archetype_ : *slot.layout->archetype;
    head.owned = get_meta(in, head.meta, cadence_.tick_of(source_.snapshot));
    schema::get_selection(in, archetype, *catalog_, head.owned, selection_);
    if (in.failed()) {
        return false;
    }
    record.layout = &layouts_.get(archetype, selection_);
    if (has_too_many_layouts()) {
        in.fail();
        return false;
    }
    // An open slot keeps its entity, and changes its layout only by a new reshape.
    if (slot.open && source_.snapshot >= slot.obsolete_until) {
        const bool same_entity = head.ref == slot.ref && &archetype == slot.layout->archetype;
        if (!same_entity || (head.meta.reshapes == slot.reshapes && record.layout != slot.layout)) {
            in.fail();
        }
    }
    return true;
}

/// Edits are of no use to a late record, or to an entity whose copy the game has destroyed.
void Decoder::parse_parcel(wire::BitReader& in, Record& record, std::uint32_t index) {
    const schema::Node& node = *record.layout->parcels[index].node;
    const protocol::ParcelForm form = protocol::get_form(in, node);
    protocol::HeldParcel held;
    if (form == protocol::ParcelForm::edits) {
        const Mirror* mirror = find_mirror_(record.slot);
        const bool is_newer = mirror != nullptr && source_.snapshot > mirror->snapshot;
        held = is_newer ? protocol::HeldParcel{mirror->find_parcel(node), mirror->snapshot} : held;
        if (record.op == Op::spawn || (is_newer && held.value == nullptr)) {
            in.fail();
        }
    }
    if (const auto parcel = parcel_reader_.check(node, form, in, source_.snapshot, held)) {
        checked_.emplace_back(index, *parcel);
        record.first_parcel = static_cast<std::uint32_t>(checked_.size()) - ++record.parcel_count;
    }
}

bool Decoder::make_parcels(Bytes bytes) {
    std::size_t made = 0;
    for (const auto& [index, checked] : checked_) {
        DecodedParcel& parcel = parcels_.push_recycled();
        parcel.index = index;
        if (made > max_bytes_ || !parcel_reader_.make(checked, bytes, parcel.value)) {
            return false;
        }
        made += parcel.value.bytes();
    }
    return true;
}

Decoder::Record Decoder::restate(const Record& record, const Layout& layout) {
    Record restated = record;
    restated.layout = &layout;
    add_row(restated);
    // The next restated record takes the same room.
    lane_count_ = restated.first_lane;
    while (parcels_.size() > checked_.size()) {
        parcels_.pop_back();
    }
    restated.first_parcel = static_cast<std::uint32_t>(parcels_.size());
    restated.parcel_count = 0;
    return restated;
}

Decoder::Record Decoder::recap(const Mirror& state) {
    records_.clear();
    parcels_.clear();
    lane_count_ = 0;
    heads_.assign(1, {state.ref, state.meta, state.owned});
    Record record{Op::spawn, true, true, false, state.interval, state.slot, state.layout};
    std::ranges::copy(state.lanes, add_row(record));
    for (std::uint32_t index = 0; index < state.parcels.size(); ++index) {
        add_parcel(record, index) = state.parcels[index];
    }
    // `restate` keeps as many parcels as were checked.
    checked_.resize(parcels_.size());
    return record;
}

schema::Value& Decoder::add_parcel(Record& restated, std::uint32_t index) {
    ++restated.parcel_count;
    DecodedParcel& parcel = parcels_.push_recycled();
    parcel.index = index;
    parcel.value.clear();
    return parcel.value;
}

Lane* Decoder::add_row(Record& record) {
    record.first_lane = static_cast<std::uint32_t>(lane_count_);
    lane_count_ += record.layout->lanes.size();
    if (lane_count_ > lanes_.size()) {
        lanes_.resize(lane_count_ * 2);
    }
    return lanes_.data() + record.first_lane;
}

ENTANGLE_FLATTEN bool Decoder::commit(Record& record, Horizon oldest) {
    Slot& slot = slots_[record.slot];
    const SnapshotNumber snapshot = source_.snapshot;
    record.newest = snapshot > slot.newest;
    if (record.layout == nullptr) {
        // The history stays, so that a late packet with a delta for the slot can still be read.
        if (record.newest) {
            slot.open = false;
            slot.obsolete_until = slot.newest = snapshot;
        }
        return record.newest;
    }

    if (record.last) [[unlikely]] {
        return commit_last_state(record, slot);
    }

    record.opens = !slot.open;
    if (snapshot <= slot.obsolete_until || snapshot == slot.newest ||
        (!slot.open && record.op != Op::spawn) ||
        (has_shape(record.op) && !commit_shape(record, slot))) {
        return false;
    }
    if (source_.transfer) [[unlikely]] {
        // The server cannot know which of the rows that were in flight came before the transfer.
        slot.history.drop_beyond(source_.echo);
        slot.obsolete_until = snapshot;
    }
    slot.newest = std::max(slot.newest, snapshot);
    slot.history.add({snapshot, source_.sequence}, lanes(record), oldest,
                     cadence_.window + max_lateness() + max_baseline_rows);
    return true;
}

/// A last state is no baseline, and is applied only to an entity that is here. It may be sent
/// again, against any row that the server hears has arrived. A closed slot keeps no more rows, so
/// from now on a late packet with one is refused.
bool Decoder::commit_last_state(const Record& record, Slot& slot) const {
    if (record.newest) {
        slot.ended = true;
        slot.shape_since = source_.snapshot;
    }
    return record.newest && slot.open;
}

/// Keeps the rule that a slot's ring holds rows of one shape only, and returns whether the record's
/// row belongs there. A newer shape empties the ring. So does one in a transfer, after which the
/// server counts on that row alone. A late record of the present shape is a baseline like any
/// other.
bool Decoder::commit_shape(const Record& record, Slot& slot) const {
    const Head& stated = head(record);
    const bool same_shape = slot.open && stated.meta.reshapes == slot.reshapes;
    if (!record.newest) {
        slot.shape_since =
            same_shape ? std::min(slot.shape_since, source_.snapshot) : slot.shape_since;
        return same_shape;
    }
    if (!same_shape || source_.transfer) {
        slot.history.reset(record.layout->lanes.size());
        slot.shape_since = source_.snapshot;
    }
    slot.layout = record.layout;
    slot.reshapes = stated.meta.reshapes;
    slot.ref = stated.ref;
    slot.open = true;
    slot.ended = false;
    return true;
}

void Decoder::validate(std::vector<const Layout*> held) const {
    for (const Slot& slot : slots_) {
        held.push_back(slot.layout);
        ENTANGLE_ASSERT(!slot.open || slot.layout != nullptr, "an open slot has a layout");
        ENTANGLE_ASSERT(std::max(slot.shape_since, slot.obsolete_until) <= slot.newest,
                        "no record of a slot is newer than its newest");
    }
    layouts_.validate(std::move(held));
}

} // namespace entangle::client
