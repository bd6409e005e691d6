#include "client/replica/translator.hpp"

#include "mapping/part_value.hpp"

namespace entangle::client {
namespace {

/// The decoder keeps several rows of each slot, as baselines.
constexpr std::size_t bytes_per_lane = 16 * sizeof(Lane);

/// The server's part that gives a part of the client's, or null if that has its default.
const Layout::Part* source_of(const Layout& theirs, const mapping::Adaptation::Source& source,
                              const schema::Type& type) {
    const Layout::Part* base =
        source.component != nullptr ? theirs.find(*source.component->from) : nullptr;
    return base != nullptr && type.refines ? theirs.refinement_of(*base) : base;
}

} // namespace

std::optional<Decoder::Record>
Translator::translate(Decoder& decoder, const Decoder::Record& record, SnapshotNumber snapshot) {
    if (record.layout == nullptr) {
        if (const auto found = slots_.find(record.slot); found != slots_.end()) {
            bytes_ -= found->second.bytes;
            slots_.erase(found);
        }
        return record;
    }
    Slot& slot = slots_[record.slot];
    const bool is_reshaped = record.newest && has_shape(record.op);
    if (is_reshaped) {
        reshape(slot, *record.layout, decoder.head(record).owned);
    }
    if (slot.layout == nullptr || slot.theirs.layout != record.layout) {
        return std::nullopt;
    }
    const std::vector<Layout::Part>& parts = slot.layout->parts;
    if (!record.newest) {
        // A late state is of use only to interpolation, which takes only its lanes.
        late_row_ = slot.lanes;
        for (std::size_t place = 0; place < parts.size(); ++place) {
            if (parts[place].lane_count > 0 && parts[place].type->behaviour.interpolated) {
                translate_part(slot, place, decoder.lanes(record), late_row_.data());
            }
        }
        const Decoder::Record late = decoder.restate(record, *slot.layout);
        decoder.set_lanes(late, late_row_);
        return late;
    }

    take_state(slot, decoder, record);
    slot.theirs.snapshot = snapshot;
    Decoder::Record restated = decoder.restate(record, *slot.layout);
    for (std::size_t place = 0; place < parts.size(); ++place) {
        const Layout::Part* source =
            source_of(*record.layout, *slot.sources[place], *parts[place].type);
        if (is_reshaped || (source != nullptr && changed_[source->type->index])) {
            translate_part(slot, place, slot.theirs.lanes.data(), slot.lanes.data());
            for (std::uint32_t index = 0; index < parts[place].parcel_count; ++index) {
                std::swap(decoder.add_parcel(restated, parts[place].first_parcel + index),
                          parcels_[index]);
            }
        }
    }
    decoder.set_lanes(restated, slot.lanes);
    return restated;
}

void Translator::reshape(Slot& slot, const Layout& theirs, bool owned) {
    const mapping::Adaptation::ArchetypeMapping& archetype =
        adaptation_->archetype(*theirs.archetype);
    const Layout* before = slot.theirs.layout;
    for (const auto& [component, loss] : archetype.losses) {
        const auto has = [&, type = component](const Layout* layout) {
            return layout != nullptr && (type == nullptr || layout->find(*type) != nullptr);
        };
        if (has(&theirs) && !has(before)) {
            adaptation_->losses().count(loss);
        }
    }
    if (before == nullptr) {
        slot.theirs.layout = &theirs;
        slot.theirs.lanes.resize(theirs.lanes.size());
        slot.theirs.parcels.resize(theirs.parcels.size());
    } else if (before != &theirs) {
        slot.theirs.move_to(theirs);
    }
    bytes_ -= std::exchange(slot.bytes, theirs.lanes.size() * bytes_per_lane);
    for (const schema::Value& parcel : slot.theirs.parcels) {
        slot.bytes += sizeof parcel + parcel.bytes();
    }
    bytes_ += slot.bytes;
    if (archetype.to == nullptr) {
        return;
    }

    const std::vector<schema::Listing>& listings = archetype.to->listings;
    selection_.clear();
    for (std::uint32_t place = 0; place < listings.size(); ++place) {
        const schema::Type& type = adaptation_->adapted()->components[listings[place].component];
        const Source& source = archetype.sources[place];
        if (source_of(theirs, source, type) != nullptr ||
            (source.has_default && type.is_sent_to(owned))) {
            selection_.push_back(place);
        }
    }
    slot.layout = &layouts_.get(*archetype.to, selection_);
    slot.lanes.resize(slot.layout->lanes.size());
    slot.sources.resize(slot.layout->parts.size());
    for (const std::uint32_t place : selection_) {
        slot.sources[slot.layout->part_of[listings[place].component]] = &archetype.sources[place];
    }
}

void Translator::take_state(Slot& slot, const Decoder& decoder, const Decoder::Record& record) {
    Mirror& held = slot.theirs;
    std::size_t next = 0;
    for (const Layout::Part& part : held.layout->parts) {
        const std::span received{decoder.lanes(record) + part.first_lane, part.lane_count};
        Lane* lanes = held.lanes.data() + part.first_lane;
        bool has_changed = !std::equal(received.begin(), received.end(), lanes);
        std::ranges::copy(received, lanes);
        for (; next < record.parcel_count &&
               decoder.parcel(record, next).index < part.first_parcel + part.parcel_count;
             ++next) {
            const auto& [index, value] = decoder.parcel(record, next);
            const std::size_t growth = value.bytes() - held.parcels[index].bytes();
            slot.bytes += growth;
            bytes_ += growth;
            held.parcels[index] = value;
            has_changed = true;
        }
        changed_[part.type->index] = has_changed;
    }
}

void Translator::translate_part(const Slot& slot, std::size_t place, const Lane* their_row,
                                Lane* row) {
    const Layout::Part& part = slot.layout->parts[place];
    if (part.type->refines) {
        translate_refinement(slot, place, their_row, row);
        return;
    }
    parcels_.resize(std::max<std::size_t>(parcels_.size(), part.parcel_count));
    const Source& source = *slot.sources[place];
    const Layout::Part* theirs = source_of(*slot.theirs.layout, source, *part.type);
    if (theirs == nullptr) {
        converted_.clear();
        put_default(part.type->root, {}, schema::Fidelity::wire, converted_);
    } else {
        const bool is_copy = source.component->is_copy();
        mapping::join_part(*theirs, their_row + theirs->first_lane,
                           slot.theirs.parcels.data() + theirs->first_parcel,
                           is_copy ? converted_ : joined_);
        if (!is_copy) {
            adaptation_->inbound().convert(*source.component, joined_, converted_);
        }
    }
    mapping::split_part(part, converted_, row + part.first_lane, parcels_.data());
}

void Translator::translate_refinement(const Slot& slot, std::size_t place, const Lane* their_row,
                                      Lane* row) {
    const Layout::Part& part = slot.layout->parts[place];
    const Source& source = *slot.sources[place];
    const Layout::Part& theirs = *source_of(*slot.theirs.layout, source, *part.type);
    ENTANGLE_ASSERT(source.fine_leaves.size() == part.type->leaves.size(),
                    "each leaf of an adapted refinement has a source");
    for (std::size_t index = 0; const schema::Leaf& leaf : part.type->leaves) {
        // Only a forged schema has a refinement that does not fit its component.
        if (const std::uint32_t from = source.fine_leaves[index++];
            from < theirs.type->leaves.size()) {
            const schema::Leaf& given = theirs.type->leaves[from];
            mapping::convert_lanes(given.scalar, their_row + theirs.first_lane + given.first_lane,
                                   leaf.scalar, row + part.first_lane + leaf.first_lane);
        }
    }
}

void Translator::validate(const Decoder& decoder, std::vector<const Layout*> held) const {
    std::vector<const Layout*> theirs;
    std::size_t bytes = 0;
    for (const auto& [index, slot] : slots_) {
        theirs.push_back(slot.theirs.layout);
        held.push_back(slot.layout);
        bytes += slot.bytes;
    }
    ENTANGLE_ASSERT(bytes == bytes_, "the translator's memory is that of its slots");
    decoder.validate(std::move(theirs));
    layouts_.validate(std::move(held));
}

} // namespace entangle::client
