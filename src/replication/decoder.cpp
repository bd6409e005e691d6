#include "replication/decoder.hpp"

#include "wire/trim.hpp"

namespace entangle::replication {
namespace {

/// Far more than a game uses, and few enough that a server cannot fill memory with them.
constexpr std::size_t max_layouts = 65'536;

} // namespace

Decoder::Decoder(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities)
    // Slots whose removal is not yet acknowledged are in use too.
    : catalog_{&catalog},
      cadence_{cadence},
      max_slots_{std::min<std::size_t>(max_entities, 1U << 28U) * 4 + 1024},
      layouts_{catalog} {}

ENTANGLE_INLINE void Decoder::parse_update(wire::BitReader& in, Record& record, const Slot& slot) {
    record.layout = slot.layout;
    if (record.slot - first_forecast_ >= forecast_count_) {
        forecast(record.slot, forecast_length_);
    }
    const auto& [rows, first_guess] = forecasts_[record.slot - first_forecast_];
    if (source_.transfer || rows[0] == nullptr) {
        in.fail();
        return;
    }
    if (record.op == Op::restate) {
        parse_lanes(in, record);
    } else {
        Lane* row = add_row(record);
        const wire::RowFormat& format = slot.layout->row_format;
        wire::get_moving_lanes(in, format, row, &guesses_[first_guess]);
        if (record.op == Op::update) {
            return;
        }
        wire::get_still_lanes(in, format, row, rows, slot.layout->parcels.empty());
    }
    parse_parcels(in, record);
}

ENTANGLE_INLINE Decoder::Outcome Decoder::parse_record(wire::BitReader& in, Record& record) {
    if (record.slot >= slots_.size()) {
        if (record.slot >= max_slots_) {
            return Outcome::malformed;
        }
        slots_.resize(record.slot + std::size_t{1});
    }
    Slot& slot = slots_[record.slot];
    const bool is_removal = record.op == Op::leave || record.op == Op::despawn;
    const bool is_whole = record.op == Op::spawn || record.op == Op::reshape;
    if (std::exchange(slot.parse, parses_) == parses_ ||
        (!is_removal && record.op != Op::spawn && slot.layout == nullptr)) {
        return Outcome::malformed;
    }
    if (is_whole) {
        parse_whole(in, record, slot);
    } else if (!is_removal) {
        if (source_.frame < slot.floor) {
            // A newer packet overtook this one, and took the slot's shape and baselines with it.
            return Outcome::stale;
        }
        parse_update(in, record, slot);
    }
    return in.failed() ? Outcome::malformed : Outcome::sound;
}

ENTANGLE_INLINE Decoder::Outcome Decoder::parse_records(wire::BitReader& in,
                                                        Addressing addressing) {
    Op op{};
    for (SlotIndex slot = 0; (op = addressing.get_address(in, slot)) != Op::end; ++slot) {
        if (in.failed() || op >= Op::skip) {
            return Outcome::malformed;
        }
        Record& record = records_.emplace_back();
        record.op = op;
        record.slot = slot;
        if (const Outcome outcome = parse_record(in, record); outcome != Outcome::sound) {
            return outcome;
        }
    }
    return Outcome::sound;
}

Decoder::Outcome Decoder::parse(wire::BitReader& in, const Source& source) {
    source_ = source;
    ++parses_;
    records_.clear();
    heads_.clear();
    for (; !parcels_.empty(); parcels_.pop_back()) {
        wire::trim(parcels_.back().value.bits);
        wire::trim(parcels_.back().value.refs);
    }
    lane_count_ = 0;
    if (in.flag()) {
        const Addressing addressing = get_addressing(in);
        forecast_count_ = 0;
        forecast_length_ = addressing.sparse ? 1 : forecasts_.size();
        if (const Outcome outcome = base::widest([&] { return parse_records(in, addressing); });
            outcome != Outcome::sound) {
            return outcome;
        }
    }
    return in.finished() ? Outcome::sound : Outcome::malformed;
}

/// Guesses do not depend on the packet's bits, so several slots' can be worked out side by side.
void Decoder::forecast(SlotIndex first, std::size_t count) {
    first_forecast_ = first;
    forecast_count_ = std::min(count, slots_.size() - first);
    for (std::size_t slot = first + count; slot < std::min(first + 2 * count, slots_.size());
         ++slot) {
        slots_[slot].history.prefetch();
    }
    base::widest([&] {
        std::size_t guessed = 0;
        for (std::size_t index = 0; index < forecast_count_; ++index) {
            const Slot& slot = slots_[first + index];
            wire::Baselines& rows = forecasts_[index].rows;
            std::array<Frame, 3> frames{source_.frame};
            if (slot.layout != nullptr) {
                slot.history.find(source_.echo, frames, rows);
            }
            if (frames[0] >= source_.frame) {
                rows[0] = nullptr;
                continue;
            }
            const wire::Ages ages = ages_of(frames, source_.frame, 0, cadence_.window);
            rows[1] = ages[1] == ages[0] ? rows[0] : rows[1];
            rows[2] = ages[2] == ages[1] ? rows[1] : rows[2];
            const wire::RowFormat& format = slot.layout->row_format;
            if (guessed + format.size() >= guesses_.size()) [[unlikely]] {
                guesses_.resize(2 * (guessed + format.size()) + 1);
            }
            forecasts_[index].first_guess = guessed;
            const wire::Extrapolator extrapolator{ages};
            for (std::size_t lane = 0; lane < format.size(); lane += wire::pack_lanes) {
                guesses_[guessed++] = extrapolator.guess(format, rows, lane);
            }
        }
    });
}

void Decoder::parse_whole(wire::BitReader& in, Record& record, const Slot& slot) {
    record.head = static_cast<std::uint32_t>(heads_.size());
    Head& head = heads_.emplace_back(Head{.ref = slot.ref});
    const schema::Archetype& archetype = record.op == Op::spawn
                                             ? get_identity(in, head.ref, *catalog_, cadence_)
                                             : *slot.layout->archetype;
    head.owned = get_profile(in, head.profile, cadence_.tick_of(source_.frame));
    schema::get_selection(in, archetype, *catalog_, head.owned, selection_);
    if (in.failed() || layouts_.size() >= max_layouts) {
        in.fail();
        return;
    }
    record.layout = &layouts_.get(archetype, selection_);
    if (slot.open && source_.frame >= slot.barrier) {
        const bool same_entity = head.ref == slot.ref && &archetype == slot.layout->archetype;
        if (!same_entity || (head.profile.serial == slot.serial && record.layout != slot.layout)) {
            in.fail();
        }
    }
    parse_lanes(in, record);
    parse_parcels(in, record);
}

Lane* Decoder::add_row(Record& record) {
    record.first_lane = static_cast<std::uint32_t>(lane_count_);
    lane_count_ += record.layout->lanes.size();
    if (lane_count_ > lanes_.size()) {
        lanes_.resize(lane_count_ * 2);
    }
    return lanes_.data() + record.first_lane;
}

void Decoder::parse_lanes(wire::BitReader& in, Record& record) {
    Lane* row = add_row(record);
    for (const wire::LaneFormat format : record.layout->lanes) {
        *row++ = wire::get_lane(in, format);
    }
}

void Decoder::parse_parcels(wire::BitReader& in, Record& record) {
    record.first_parcel = static_cast<std::uint32_t>(parcels_.size());
    for (std::uint32_t index = 0; index < record.layout->parcels.size() && !in.failed(); ++index) {
        if (record.op == Op::spawn || in.flag()) {
            Parcel& parcel = parcels_.push();
            parcel.index = index;
            codec_.read(*record.layout->parcels[index].node, in, parcel.value);
            ++record.parcel_count;
        }
    }
}

ENTANGLE_FLATTEN bool Decoder::commit(Record& record, Horizon oldest) {
    Slot& slot = slots_[record.slot];
    const Frame frame = source_.frame;
    record.newest = frame > slot.newest;
    if (record.layout == nullptr) {
        // The history stays, so that a late packet with an update for the slot can still be read.
        if (record.newest) {
            slot.open = false;
            slot.barrier = slot.newest = frame;
        }
        return record.newest;
    }
    const bool is_whole = record.op == Op::spawn || record.op == Op::reshape;
    record.opens = !slot.open;
    if (frame <= slot.barrier || frame == slot.newest || (!slot.open && record.op != Op::spawn) ||
        (is_whole && !commit_whole(record, slot))) {
        return false;
    }
    slot.newest = std::max(slot.newest, frame);
    slot.history.add({frame, source_.sequence}, lanes(record), oldest,
                     cadence_.window + max_lateness + 3);
    return true;
}

bool Decoder::commit_whole(const Record& record, Slot& slot) const {
    const Head& news = head(record);
    const bool same_shape = slot.open && news.profile.serial == slot.serial;
    if (!record.newest) {
        slot.floor = same_shape ? std::min(slot.floor, source_.frame) : slot.floor;
        return same_shape;
    }
    if (!same_shape || source_.transfer) {
        slot.history.reset(record.layout->lanes.size());
        slot.floor = source_.frame;
    }
    slot.barrier = source_.transfer ? source_.frame : slot.barrier;
    slot.layout = record.layout;
    slot.serial = news.profile.serial;
    slot.ref = news.ref;
    slot.open = true;
    return true;
}

} // namespace entangle::replication
