#include "server/capture/capture.hpp"

namespace entangle::server {
namespace {

/// Fewer runs of elements are not worth another thread.
constexpr std::size_t compare_grain = 32;

world::Referrers::Key key_of(EntityIndex index, const schema::Type& component) {
    return std::uint64_t{component.index} << 32U | index;
}

} // namespace

Capture::WatchedStorage::WatchedStorage(const world::Column& storage,
                                        const SnapshotHistory& history, LastStates& last_states)
    : column{&storage},
      opaque{storage.type().root.contains(schema::Node::Kind::custom) &&
             (!storage.type().value->trivially_copyable || storage.type().root.has_references())},
      may_go_stale{!storage.type().parcels.empty() && storage.type().presented == nullptr &&
                   !storage.type().root.has_references()},
      shadow{storage.storage(), *storage.type().storage, opaque ? 0 : storage.type().value->size,
             &storage.type().root},
      history_{&history},
      last_states_{&last_states} {}

void Capture::WatchedStorage::added_or_removed(entt::entity entity) {
    if (history_->index_of(entity) != none) {
        restructured.push_back(entity);
        last_states_->note_component(entity, *column);
    }
}

void Capture::WatchedStorage::patched(entt::entity entity) {
    const EntityIndex index = history_->index_of(entity);
    if (index != none && history_->row(index).layout->archetype->settings.signals_only) {
        signalled.push_back(entity);
    }
}

Capture::Capture(world::EntityTable& entities, world::Warnings& warnings, SnapshotHistory& history,
                 Scopes& scopes, Executor& executor)
    : entities_{&entities},
      warnings_{&warnings},
      history_{&history},
      scopes_{&scopes},
      readers_{executor, {history, scopes.interest().book()}} {
    storages_.reserve(history.catalog().components.size());
    for (const schema::Type& type : history.catalog().components) {
        type.storage->watch(entities.registry(),
                            storages_.emplace_back(entities.column(type), history, last_states_),
                            true);
        entities.storage_check().add(entities.column(type).storage(), type.storage->is_watched);
    }
    // The rules that `last_states_` listens to, and the others that `rules_` reads.
    entities.storage_check()
        .add_watched<Owner, OwnerOnly, Rooms, Group, AlwaysRelevant, VisibleRange>();
    entities.storage_check().add<Importance>();
}

Capture::~Capture() {
    for (WatchedStorage& watched : storages_) {
        watched.column->type().storage->watch(entities_->registry(), watched, false);
    }
}

void Capture::take_snapshot(bool reads_unseen) {
    history_->begin_snapshot();
    remove_departed();
    add_arrived();
    read_changes(reads_unseen);
    apply_notes();
    rules_.read();
    viewpoints_.read();
    history_->end_snapshot();
}

const Layout& Capture::layout_of(entt::entity entity, const schema::Archetype& archetype) {
    for (const std::uint32_t component : archetype.unlisted) {
        if (const world::Column& column = *storages_[component].column; column.has(entity)) {
            warnings_->once(&archetype, &column.type(), [&] {
                return archetype.name + " does not list " + column.type().name +
                       ", so that is not sent; add it to may_have or keeps_local";
            });
        }
    }
    entities_->select(entity, archetype, selection_);
    return history_->layout_of(archetype, selection_);
}

void Capture::count_compared(const Layout& layout, bool adding) {
    for (const Layout::Part& part : layout.parts) {
        if (!layout.archetype->settings.signals_only || part.type->root.has_references()) {
            std::size_t& compared = storages_[part.type->index].compared;
            compared = adding ? compared + 1 : compared - 1;
        }
    }
}

void Capture::remove_departed() {
    scopes_->ended().release(*history_);
    const std::span<const LastStates::Departure> departed = last_states_.finish();
    for (const LastStates::Departure& departure : departed) {
        count_compared(*history_->row(departure.index).layout, false);
        forget_references(departure.index);
        note_referrers_of(departure.index);
        rules_.note_departure(departure.index);
        if (departure.maybe_hidden) {
            // Its last state is that of the last snapshot, which all its watchers may have.
            maybe_hidden_.push_back(departure.index);
        } else {
            read_last_state(departure);
        }
    }
    for (const entt::entity entity : teleports_) {
        const EntityIndex index = history_->index_of(entity);
        if (last_states_.has_departed(index) && history_->flags(index).changed != 0) {
            history_->teleport(index);
        }
    }
    for (const LastStates::Departure& departure : departed) {
        history_->end(departure.index, departure.last_active);
    }
    scopes_->ended().add(maybe_hidden_);
    maybe_hidden_.clear();
    last_states_.clear();
}

void Capture::read_last_state(const LastStates::Departure& departure) {
    const schema::Archetype& archetype = *history_->row(departure.index).layout->archetype;
    selection_.clear();
    for (std::uint32_t place = 0; place < archetype.listings.size(); ++place) {
        if (last_states_.find(departure, archetype.listings[place].component)) {
            selection_.push_back(place);
        }
    }
    const Layout& layout = history_->layout_of(archetype, selection_);
    history_->set_layout(departure.index, layout);
    for (const Layout::Part& part : layout.parts) {
        reader_.begin(*part.type, false);
        add_object(departure.index,
                   last_states_.find(departure, part.type->index).value_or(nullptr));
        finish(reader_);
    }
}

void Capture::add_arrived() {
    // An entity that is in both lists has begun a new life.
    ENTANGLE_ASSERT(last_states_.empty(), "departures are captured before arrivals");
    for (const entt::entity entity : arrivals_) {
        const NetRef ref = entities_->ref(entity);
        if (ref && history_->index_of(entity) == none &&
            !entities_->registry().all_of<Despawning>(entity)) {
            const Layout& layout = layout_of(entity, entities_->archetype_of(entity));
            scopes_->interest().add(added_.emplace_back(history_->add(entity, ref, layout)));
            count_compared(layout, true);
            note_referrers_of(added_.back());
            rules_.note_arrival(added_.back());
        }
    }
    arrivals_.clear();
    // Only now, since the new entities may refer to each other.
    for (const EntityIndex index : added_) {
        read_entity(index);
    }
    added_.clear();
    added_in_ = history_->newest();
}

void Capture::note_referrers_of(EntityIndex index) {
    referrers_.each(history_->info(index).entity,
                    [&](world::Referrers::Key key) { stale_.push_back(key); });
}

void Capture::forget_references(EntityIndex index) {
    for (const Layout::Part& part : history_->row(index).layout->parts) {
        if (part.type->root.has_references()) {
            referrers_.set(key_of(index, *part.type), {});
        }
    }
}

void Capture::read_referrers() {
    std::ranges::sort(stale_);
    for (const world::Referrers::Key key :
         std::span{stale_.begin(), std::ranges::unique(stale_).begin()}) {
        const world::Column& column = *storages_[static_cast<std::size_t>(key >> 32U)].column;
        if (const EntityInfo& info = history_->info(static_cast<EntityIndex>(key)); !info.ended) {
            reader_.begin(column.type(), false);
            add_object(static_cast<EntityIndex>(key), column.find(info.entity));
            finish(reader_);
        }
    }
    stale_.clear();
}

void Capture::apply_notes() {
    ENTANGLE_ASSERT(added_in_ == history_->newest(),
                    "arrivals are captured before the notes on them");
    for (const auto [entity, key] : keys_) {
        if (const EntityIndex index = history_->index_of(entity); index != none) {
            history_->set_spawn_key(index, key);
        }
    }
    for (const entt::entity entity : teleports_) {
        if (const EntityIndex index = history_->index_of(entity); index != none) {
            history_->teleport(index);
        }
    }
    if (!keys_.empty()) {
        keys_.clear();
    }
    teleports_.clear();
}

/// EnTT's signals tell of components that come and go, but miss writes through `get` and views. So
/// each storage is also compared with its shadow copy.
void Capture::read_changes(bool reads_unseen) {
    ENTANGLE_ASSERT(added_in_ == history_->newest(),
                    "arrivals are captured before the changes that may name them");
    for (WatchedStorage& watched : storages_) {
        for (const entt::entity entity : watched.restructured) {
            if (const EntityIndex index = history_->index_of(entity);
                index != none && !restructured_.contains(entity)) {
                restructured_.push(entity);
                restructure(index);
            }
        }
        watched.restructured.clear();
    }
    restructured_.clear();
    read_referrers();
    for (WatchedStorage& watched : storages_) {
        reader_.begin(watched.column->type(), false);
        for (const entt::entity entity : watched.signalled) {
            add_object(history_->index_of(entity), watched.column->find(entity));
        }
        finish(reader_);
        watched.signalled.clear();
        if (watched.compared > 0 && !watched.column->is_tag()) {
            compare(watched, watched.may_go_stale && !reads_unseen);
        }
    }
}

void Capture::restructure(EntityIndex index) {
    const Layout& before = *history_->row(index).layout;
    const Layout& after = layout_of(history_->info(index).entity, *before.archetype);
    count_compared(before, false);
    count_compared(after, true);
    forget_references(index);
    history_->set_layout(index, after);
    // A component that went and came back may have a new value, with no other signal.
    read_entity(index);
    for (const Layout::Part& part : after.parts) {
        if (before.find(*part.type) == nullptr) {
            history_->backfill(index, part);
        }
    }
    const auto& position = history_->catalog().position;
    if (position && after.part_of[position->component] == Layout::absent) {
        scopes_->interest().book().unplace(index);
    }
}

void Capture::add_object(EntityIndex index, const std::byte* object) {
    if (index != none && object != nullptr) {
        reader_.add({index, object});
    }
}

void Capture::read_entity(EntityIndex index) {
    for (const Layout::Part& part : history_->row(index).layout->parts) {
        reader_.begin(*part.type, false);
        add_object(index, storages_[part.type->index].column->find(history_->info(index).entity));
        finish(reader_);
    }
}

void Capture::compare(WatchedStorage& watched, bool skips_unseen) {
    const world::Column& column = *watched.column;
    const bool skip_signalled = !column.type().root.has_references();
    const auto read_runs = [&](LaneReader& reader, std::size_t first, std::size_t end) {
        const std::size_t size = column.type().value->size;
        reader.begin(column.type(), skip_signalled);
        for (; first < end; ++first) {
            const auto [run, objects, changed] = watched.shadow.take_run(
                first, nullptr,
                skips_unseen ? unseen_in(watched, first) : world::Shadow::Unwanted{});
            for (std::uint64_t left = watched.opaque ? ~std::uint64_t{0} >> (64 - run.size())
                                                     : changed;
                 left != 0; left &= left - 1) {
                const auto at = static_cast<std::size_t>(std::countr_zero(left));
                if (const EntityIndex index = history_->index_of(run[at]); index != none) {
                    reader.add(
                        {index, watched.opaque ? column.find(run[at]) : objects + at * size});
                }
            }
        }
        reader.flush();
    };
    readers_.run(watched.shadow.follow(), compare_grain, read_runs);
    // Every reader's pairs go in before any that `finish` adds, so that their order does not depend
    // on how the work was split.
    readers_.collect([&](LaneReader& reader) { take_pairs(reader); });
    readers_.collect([&](LaneReader& reader) { finish(reader); });
}

world::Shadow::Unwanted Capture::unseen_in(const WatchedStorage& watched, std::size_t run) const {
    std::uint64_t unseen = 0;
    for (std::uint64_t bit = 1; const entt::entity entity : watched.shadow.large_run(run)) {
        const EntityIndex index = history_->index_of(entity);
        unseen |= index == none || scopes_->interest().watchers(index).empty() ? bit : 0;
        bit <<= 1U;
    }
    // Lanes are in the history, which is closed by the time that an entity comes into view.
    return {watched.column->type().lanes.empty() ? unseen : 0, unseen};
}

void Capture::encode_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object,
                             const auto& store) {
    const auto ref_of = [&](entt::entity entity) {
        const EntityIndex target = history_->index_of(entity);
        if (target != none) {
            return history_->info(target).ref;
        }
        // A last state is read before the snapshot's arrivals, which it may name.
        return last_states_.has_departed(index) ? entities_->shared_ref(entity) : NetRef{};
    };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *history_->row(index).layout->parcels[place].node;
        codec_.encode(node, object, value_, ref_of, history_->memo_of(index, place));
        warnings_->misfits(codec_);
        store(place);
    }
}

void Capture::read_newly_seen() {
    scopes_->interest().take_newly_seen([&](EntityIndex index) {
        const Layout& layout = *history_->row(index).layout;
        const entt::entity entity = history_->info(index).entity;
        for (const Layout::Part& part : layout.parts) {
            const WatchedStorage& watched = storages_[part.type->index];
            if (!watched.may_go_stale || layout.archetype->settings.signals_only ||
                !watched.shadow.has_passed_over(entity)) {
                continue;
            }
            encode_parcels(index, part, watched.column->find(entity), [&](std::uint32_t place) {
                history_->refresh_parcel(index, place, value_);
            });
        }
    });
}

void Capture::take_pairs(LaneReader& reader) {
    scopes_->interest().book().reconsider(reader.findings().pairs);
    reader.findings().pairs.clear();
}

void Capture::finish(LaneReader& reader) {
    reader.flush();
    take_pairs(reader);
    LaneReader::Findings& findings = reader.findings();
    for (const auto [index, object] : findings.unplaced) {
        scopes_->interest().book().place(index, history_->catalog().position->read(object));
    }
    for (const auto [index, object] : findings.with_parcels) {
        read_parcels(index, *history_->row(index).layout->find(reader.type()), object);
    }
    for (const std::string* path : findings.misfits) {
        warnings_->misfit(*path);
    }
    findings.unplaced.clear();
    findings.with_parcels.clear();
    findings.misfits.clear();
}

void Capture::read_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object) {
    named_.clear();
    encode_parcels(index, part, object, [&](std::uint32_t place) {
        named_.insert(named_.end(), codec_.named().begin(), codec_.named().end());
        // A component that is sent once still keeps its value current, for later spawns.
        const bool is_sent = !part.once || history_->info(index).parcels[place].changed() == 0;
        history_->write_parcel(index, place, value_,
                               is_sent ? concern_of(*part.type) : Concern::nobody);
    });
    if (part.type->root.has_references() && !last_states_.has_departed(index)) {
        referrers_.set(key_of(index, *part.type), named_);
    }
}

} // namespace entangle::server
