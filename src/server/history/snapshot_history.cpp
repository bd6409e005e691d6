#include "server/history/snapshot_history.hpp"

namespace entangle::server {
namespace {

constexpr EntityIndex flags_per_word = 8;
static_assert(sizeof(SnapshotFlags) == 1);

RowPages::Place place_of(const Row& row) {
    return {row.lanes, row.copies, row.capacity};
}

/// Calls `visit(snapshot)` for each change of the row that the history still has.
void each_change(const Row& row, const auto& visit) {
    for (std::uint64_t changes = row.changes; changes != 0; changes &= changes - 1) {
        visit(row.last_change - static_cast<SnapshotNumber>(std::countr_zero(changes)));
    }
}

} // namespace

void SnapshotHistory::begin_snapshot() {
    ++newest_;

    writing_ = true;
    const std::size_t layouts = layouts_.size();
    layouts_.sweep([&](auto keep) {
        for (const Row& row : rows_) {
            keep(row.layout);
        }
    });
    if (base::assertions_on && layouts_.size() < layouts) {
        validate_layouts();
    }
    std::ranges::fill(flags_, SnapshotFlags{});
    std::swap(changed_, changed_before_);
    changed_.clear();
    started_.clear();
    reclassified_.clear();
    ended_.clear();
}

void SnapshotHistory::end_snapshot() {
    ENTANGLE_ASSERT(writing_, "a snapshot ends only after it has begun");
    std::size_t kept = 0;
    for (const auto& [index, concerned] : interpolating_) {
        if (flags_[index].keeps_moving != 0 && flags_[index].changed == 0) {
            interpolating_[kept++] = {index, concerned};
            continue;
        }
        // The entity may have stopped for one audience, while what only the other gets goes on
        // changing.
        const unsigned stopped_for =
            static_cast<unsigned>(concerned) & ~unsigned{flags_[index].concern};
        if (stopped_for != 0 && rows_[index].layout != nullptr && infos_[index].added != newest_ &&
            !infos_[index].ended) {
            touch(index, static_cast<Concern>(stopped_for));
            flags_[index].stopped_for = stopped_for & 3U;
        }
    }
    interpolating_.resize(kept);
    // Eight entities at a time, since in a large world most have no flag.
    for (EntityIndex first = 0; first < flags_.size(); first += flags_per_word) {
        std::uint64_t any = 0;
        std::memcpy(&any, &flags_[first], sizeof any);
        for (EntityIndex index = first; any != 0; ++index, any >>= 8U) {
            const SnapshotFlags flags = flags_[index];
            if (flags.concerns_others()) {
                changed_.push_back(index);
            }
            if (flags.started != 0) {
                started_.push_back(index);
            }
            if (const unsigned moved_for = flags.concern & ~unsigned{flags.stopped_for};
                flags.interpolating != 0 && moved_for != 0) {
                interpolating_.emplace_back(index, static_cast<Concern>(moved_for));
            }
        }
    }
    writing_ = false;
}

void SnapshotHistory::allocate_lanes(Row& row) {
    row.width = static_cast<std::uint32_t>(row.layout->lanes.size());
    const RowPages::Place place = pages_.allocate(row.width);
    row.lanes = place.lanes;
    row.copies = place.copies;
    row.capacity = place.capacity;
    std::fill_n(writable(row, row.lanes), row.width, 0);
}

EntityIndex SnapshotHistory::add(entt::entity entity, NetRef ref, const Layout& layout) {
    ENTANGLE_ASSERT(index_of(entity) == none, "an entity is in the history only once");
    if (free_.empty()) {
        free_.push_back(static_cast<EntityIndex>(rows_.size()));
        rows_.emplace_back();
        priority_inputs_.emplace_back();
        infos_.emplace_back();
        subjects_.emplace_back();
        flags_.resize((rows_.size() / flags_per_word + 1) * flags_per_word);
        for (auto* list : {&changed_, &changed_before_, &started_}) {
            list->reserve(rows_.capacity());
        }
        interpolating_.reserve(rows_.capacity());
    }
    const EntityIndex index = free_.back();
    free_.pop_back();
    // Its first values need no saving, since no client has anything earlier.
    rows_[index] = {.layout = &layout,
                    .last_change = newest_,
                    .forgotten = newest_,
                    .reshaped = newest_,
                    .concerned = {newest_, newest_}};
    allocate_lanes(rows_[index]);
    priority_inputs_[index] = {.phase = static_cast<std::uint32_t>(to_number(ref.id))};
    infos_[index] = {.ref = ref, .entity = entity, .added = newest_};
    infos_[index].parcels.resize(layout.parcels.size());
    subjects_[index] = layout.singleton ? entt::null : entity;

    const auto place = static_cast<std::size_t>(entt::to_entity(entity));
    indices_.resize(std::max(indices_.size(), place + 1), {entt::null, none});
    indices_[place] = {entity, index};
    if (has_references_) {
        targets_[ref] = index;
    }
    return index;
}

void SnapshotHistory::unlist(const EntityInfo& info) {
    indices_[static_cast<std::size_t>(entt::to_entity(info.entity))] = {entt::null, none};
    if (has_references_) {
        targets_.erase(info.ref);
    }
}

void SnapshotHistory::end(EntityIndex index, Tick tick) {
    EntityInfo& info = infos_[index];
    ENTANGLE_ASSERT(writing_ && !info.ended, "an entity ends once, in a snapshot");
    const SnapshotNumber changed = rows_[index].last_change;
    info.ended = changed < newest_ ? cadence_.tick_of(changed)
                                   : std::clamp(tick, cadence_.tick_of(newest_ - 1) + 1,
                                                cadence_.tick_of(newest_));
    unlist(info);
    ended_.push_back(index);
    ++ended_count_;
}

void SnapshotHistory::remove(EntityIndex index) {
    ENTANGLE_ASSERT(writing_ && flags_[index].changed == 0,
                    "removals come before a snapshot's changes");
    pages_.release(place_of(rows_[index]));
    rows_[index] = {};
    if (infos_[index].ended) {
        --ended_count_;
    } else {
        unlist(infos_[index]);
    }
    infos_[index] = {};
    steps_.remove(index);
    free_.push_back(index);
}

/// Records the entity's first change in this snapshot. Afterwards each set bit of `changes` is
/// within the window and has its lanes saved; changes that shift out of the window move to
/// `forgotten`.
void SnapshotHistory::save_row(EntityIndex index) {
    Row& row = rows_[index];
    const SnapshotNumber gap = newest_ - row.last_change;
    const SnapshotNumber kept = gap < cadence_.window ? cadence_.window - gap : 0;
    if (const std::uint64_t dropped = row.changes >> kept; dropped != 0) {
        row.forgotten =
            row.last_change - kept - static_cast<SnapshotNumber>(std::countr_zero(dropped));
    }
    row.changes = (kept == 0 ? 0 : (row.changes & wire::low_bits(kept)) << gap) | 1U;
    row.last_change = newest_;
    wire::copy_lanes(row.lanes, row.width, writable(row, saved(row, newest_)));
    priority_inputs_[index].travel_before_last_change = priority_inputs_[index].travel;
    flags_[index] = {.changed = 1,
                     .started = (row.changes & 7U) != 7U,
                     .interpolating = row.layout->interpolated};
}

StepLog::Step* SnapshotHistory::save_step(EntityIndex index, const schema::Type& type,
                                          const Layout::Part* part) {
    // Without inputs nothing is rewound.
    if (type.presented == nullptr || catalog_->inputs.empty() || infos_[index].added == newest_) {
        return nullptr;
    }
    StepLog::Step* step = steps_.add(index, type, newest_);
    if (step != nullptr && part != nullptr) {
        step->present = true;
        step->parcels.resize(part->parcel_count);
        for (std::uint32_t place = 0; place < part->parcel_count; ++place) {
            step->parcels[place] = infos_[index].parcels[part->first_parcel + place].value();
        }
    }
    return step;
}

/// Logs the components that the next layout adds or removes.
void SnapshotHistory::save_steps(EntityIndex index, const Layout& next) {
    const Row& row = rows_[index];
    for (const Layout::Part& part : next.parts) {
        if (row.layout->find(*part.type) == nullptr) {
            save_step(index, *part.type, nullptr);
        }
    }
    for (const Layout::Part& part : row.layout->parts) {
        StepLog::Step* step =
            next.find(*part.type) == nullptr ? save_step(index, *part.type, &part) : nullptr;
        if (step == nullptr) {
            continue;
        }
        step->removed = true;
        const SnapshotNumber span = std::min(cadence_.window - 1, newest_ - infos_[index].added);
        for (SnapshotNumber age = 1; age <= span; ++age) {
            std::copy_n(lanes_at(row, newest_ - age) + part.first_lane, part.lane_count,
                        std::back_inserter(step->lanes));
        }
    }
}

void SnapshotHistory::write_parcel(EntityIndex index, std::uint32_t place,
                                   const schema::Value& value, Concern concern) {
    has_parcels_ = true;
    StoredParcel& parcel = infos_[index].parcels[place];
    if (parcel.changed() != 0 && parcel.value() == value) {
        return;
    }
    if (const Layout& layout = *rows_[index].layout;
        layout.interpolated && concern != Concern::nobody) {
        const Layout::Part& part =
            *std::ranges::find_if(layout.parts, [&](const Layout::Part& each) {
                return place < each.first_parcel + each.parcel_count;
            });
        save_step(index, *part.type, &part);
    }
    const Layout::ParcelFormat& format = rows_[index].layout->parcels[place];
    if (concern == Concern::nobody) {
        parcel.set(*format.node, value);
        return;
    }
    touch(index, concern);
    rows_[index].parcel_change = newest_;
    if (format.once) {
        parcel.renew(newest_);
    }
    parcel.change(*format.node, value, newest_, differ_);
}

void SnapshotHistory::reshape(EntityIndex index) {
    touch(index, Concern::all);
    if (std::exchange(rows_[index].reshaped, newest_) != newest_) {
        ++infos_[index].meta.reshapes;
    }
}

/// The past moves too, so that lag compensation can look back beyond a change of components.
void SnapshotHistory::set_layout(EntityIndex index, const Layout& layout) {
    Row& row = rows_[index];
    if (row.layout == &layout) {
        return;
    }
    if (row.layout->interpolated || layout.interpolated) {
        save_steps(index, layout);
    }
    reshape(index);
    reclassified_.push_back(index);
    const Row old = row;
    row.layout = &layout;
    subjects_[index] = layout.singleton ? entt::null : infos_[index].entity;
    allocate_lanes(row);
    std::vector<StoredParcel> parcels(layout.parcels.size());
    for (const Layout::Part& part : layout.parts) {
        if (const Layout::Part* kept = old.layout->find(*part.type)) {
            const auto copy = [&](const Lane* from, const Lane* to) {
                std::copy_n(from + kept->first_lane, part.lane_count,
                            writable(row, to) + part.first_lane);
            };
            copy(old.lanes, row.lanes);
            each_change(
                row, [&](SnapshotNumber change) { copy(saved(old, change), saved(row, change)); });
            StoredParcel* first = infos_[index].parcels.data() + kept->first_parcel;
            std::move(first, first + part.parcel_count, parcels.data() + part.first_parcel);
        }
    }
    infos_[index].parcels = std::move(parcels);
    pages_.release(place_of(old));
}

void SnapshotHistory::backfill(EntityIndex index, const Layout::Part& part) {
    const Row& row = rows_[index];
    each_change(row, [&](SnapshotNumber change) {
        std::copy_n(row.lanes + part.first_lane, part.lane_count,
                    writable(row, saved(row, change)) + part.first_lane);
    });
}

void SnapshotHistory::set_owner(EntityIndex index, ClientId owner) {
    EntityInfo& info = infos_[index];
    if (std::exchange(info.meta.owner, owner) == owner) {
        return;
    }
    if (info.added != newest_) {
        info.meta.key.reset();
    }
    reshape(index);
    reclassified_.push_back(index);
    // The old and the new owner each get components that they have not had.
    for (const Layout::Part& part : rows_[index].layout->parts) {
        if (part.type->behaviour.audience != schema::Audience::everyone) {
            for (StoredParcel& parcel :
                 std::span{info.parcels}.subspan(part.first_parcel, part.parcel_count)) {
                parcel.renew(newest_);
            }
        }
    }
}

void SnapshotHistory::set_group(EntityIndex index, NetId group) {
    if (std::exchange(infos_[index].group, group) != group) {
        reclassified_.push_back(index);
    }
}

void SnapshotHistory::teleport(EntityIndex index) {
    if (EntityInfo& info = infos_[index]; info.added != newest_) {
        reshape(index);
        ++info.meta.teleports;
        const SnapshotNumber gap = newest_ - std::exchange(info.teleported, newest_);
        info.teleports = (gap < 64 ? info.teleports << gap : 0) | 1U;
    }
}

void SnapshotHistory::validate_layouts() const {
    std::vector<const Layout*> layouts(rows_.size());
    std::ranges::transform(rows_, layouts.begin(), &Row::layout);
    layouts_.validate(std::move(layouts));
}

void SnapshotHistory::validate() const {
    validate_layouts();
    std::vector<std::pair<const Lane*, const Lane*>> spans;
    ENTANGLE_ASSERT(std::cmp_equal(std::ranges::count(rows_, nullptr, &Row::layout), free_.size()),
                    "every row is in use or free");
    for (EntityIndex index = 0; index < rows_.size(); ++index) {
        const Row& row = rows_[index];
        if (row.layout == nullptr) {
            continue;
        }
        const EntityInfo& info = infos_[index];
        ENTANGLE_ASSERT((index_of(info.entity) == index) != info.ended.has_value(),
                        "an entity's index leads back to it until it ends");
        ENTANGLE_ASSERT(row.width == row.layout->lanes.size() && row.width <= row.capacity &&
                            info.parcels.size() == row.layout->parcels.size(),
                        "a row's lanes and parcels fit its layout");
        ENTANGLE_ASSERT(info.added <= row.forgotten && row.last_change <= newest_ &&
                            std::max({row.forgotten, row.reshaped, row.parcel_change,
                                      row.concerned[0], row.concerned[1]}) <= row.last_change,
                        "all that happens to a row counts as a change");
        ENTANGLE_ASSERT(
            wire::bits_for(row.changes) <=
                std::min(cadence_.window, row.last_change - row.forgotten),
            "a row's saved changes are within the window, and after the forgotten ones");
        ENTANGLE_ASSERT((flags_[index].changed != 0) ==
                            (row.last_change == newest_ && info.added != newest_),
                        "the flags tell of the newest snapshot");
        for (const StoredParcel& parcel : info.parcels) {
            ENTANGLE_ASSERT(parcel.changed() != 0 && parcel.changed() <= row.last_change,
                            "every parcel has been written");
        }
        spans.emplace_back(row.lanes, row.lanes + row.capacity);
    }
    std::ranges::sort(spans);
    for (std::size_t next = 1; next < spans.size(); ++next) {
        ENTANGLE_ASSERT(std::less_equal{}(spans[next - 1].second, spans[next].first),
                        "no two rows share memory");
    }
}

} // namespace entangle::server
