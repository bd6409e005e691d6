#include "migration/arrival.hpp"

#include "migration/archive/format.hpp"
#include "migration/archive/patch.hpp"
#include "migration/copy/live_encoder.hpp"

namespace entangle::migration {

Result<Archive> open_archive(detail::ServerHost& host, Bytes bytes, const LoadSettings& settings,
                             mapping::LossList& losses) {
    if (host.lifecycle.busy()) {
        return Error{Cause::not_permitted, "entities cannot be loaded or adopted inside a step"};
    }
    host.entities.storage_check().run();
    if (bytes.size() > settings.max_bytes) {
        return connection::Limit{settings.max_bytes, "LoadSettings::max_bytes"}.exceeded();
    }
    const auto& catalog = detail::Access::shared_catalog(host.entities.frozen_schema());
    Result<Archive> read = read_archive(bytes, catalog);
    if (!read) {
        return read;
    }
    Result<Patched> patched =
        patch_archive(*std::move(read), catalog, "in this game", settings.max_bytes, losses);
    if (!patched) {
        return patched.error();
    }
    if (settings.refuse_losses && losses.total() > 0) {
        return Error{Cause::schema_mismatch,
                     "the save is of another patch: " + mapping::summarise(losses.met())};
    }
    for (const std::string& guess : patched->guesses) {
        host.warnings.say(guess);
    }
    return std::move(patched->archive);
}

Arrival::Arrival(detail::ServerHost& host, const Archive& archive, mapping::LossList& losses)
    : refs(archive.entities.size()),
      host_{&host},
      table_{&host.entities},
      archive_{&archive},
      losses_{&losses} {}

std::map<entt::entity, std::size_t> Arrival::find_singletons() const {
    std::map<entt::entity, std::size_t> found;
    for (const SavedColumn& column : archive_->components) {
        const entt::entity holder = column.type->behaviour.singleton
                                        ? table_->holder_of(table_->column(*column.type))
                                        : entt::null;
        if (holder != entt::null) {
            found.emplace(holder, column.holders.front());
        }
    }
    return found;
}

std::string Arrival::name_of(std::size_t place) const {
    const auto& [ref, lineage] = archive_->entities[place];
    return "entity " + std::to_string(to_number(ref.id)) + " (" + lineage.archetype->name + ")";
}

Result<std::vector<entt::entity>> Arrival::perform() {
    if (Result<> room = table_->capacity().check(refs.size()); !room) {
        return room.error();
    }
    // First, since recipes and listeners may spawn.
    std::vector<NetId> ids;
    for (const NetRef ref : refs) {
        if (ref) {
            ids.push_back(ref.id);
        }
    }
    const server::ServerLifecycle::Reservation reservation = host_->lifecycle.reserve(ids);
    if (Result<> spawned = spawn_all(); !spawned) {
        host_->lifecycle.unreserve(reservation);
        return spawned.error();
    }
    strip_promoted();
    end_replaced();
    restore_rules();
    close_references(*host_, ids);
    std::erase(spawned_, entt::null);
    return std::move(spawned_);
}

Result<> Arrival::spawn_all() {
    world::Lifecycle::Transaction transaction{host_->lifecycle};
    by_saved_id_.reserve(refs.size());
    for (const auto& [saved, lineage] : archive_->entities) {
        const NetRef kept = refs[spawned_.size()];
        if (const auto found = skipped.find(spawned_.size()); found != skipped.end()) {
            by_saved_id_[saved.id] = found->second;
            spawned_.emplace_back(entt::null);
            continue;
        }
        if (const auto found = promoted.find(spawned_.size()); found != promoted.end()) {
            by_saved_id_[saved.id] = spawned_.emplace_back(found->second);
            continue;
        }
        const Result<NetRef> ref = kept ? kept : host_->lifecycle.allocate(*lineage.archetype);
        const Result<entt::entity> made =
            ref ? transaction.create({lineage.archetype, *ref, Role::authority, false})
                : ref.error();
        if (!made) {
            return made.error();
        }
        if (kept) {
            host_->lifecycle.set_run_of(*made, to_number(lineage.origin));
        }
        by_saved_id_[saved.id] = spawned_.emplace_back(*made);
    }
    std::map<std::uint32_t, OpenReferences> open;
    for (const SavedColumn& column : archive_->components) {
        restore(column, open);
    }
    for (const SavedColumn& added : archive_->added) {
        for (const std::uint32_t holder : added.holders) {
            if (spawned_[holder] != entt::null) {
                table_->column(*added.type).ensure(spawned_[holder]);
            }
        }
    }
    for (const auto& [holder, references] : open) {
        leave_open(*host_, spawned_[holder], references);
    }
    entt::sparse_set& restored = table_->registry().storage<Restored>();
    for (const entt::entity entity : spawned_) {
        world::ensure(table_->registry(), restored, entity);
    }
    Result<> committed = transaction.commit(world::Lifecycle::Transaction::IfDestroyed::fail);
    for (const entt::entity entity : spawned_) {
        if (entity != entt::null) {
            restored.remove(entity);
        }
    }
    return committed;
}

void Arrival::restore(const SavedColumn& saved, std::map<std::uint32_t, OpenReferences>& open) {
    const schema::Type& type = *saved.type;
    const world::Column column{table_->registry(), type};
    // A default, and the object being filled.
    const world::Objects objects{type, 2};
    schema::ValueDecoder decoder{schema::Fidelity::full};
    saved.each([&](std::uint32_t holder, const schema::Value& value) {
        if (spawned_[holder] == entt::null) {
            return true;
        }
        bool awaits = false;
        names_stranger_ = false;
        type.value->assign(objects[1], objects[0]);
        decoder.decode(type.root, value, objects[1], [&](NetRef ref) {
            const entt::entity target = resolve(ref);
            awaits |= ref && target == entt::null;
            return target;
        });
        if (names_stranger_) {
            losses_->count(losses_->add(
                type.name, "names an entity of another run, and now the one that has its id here",
                mapping::LossList::Odds::possible));
        }
        if (&type == &rule_type<Expiry>()) {
            Tick& tick = reinterpret_cast<Expiry*>(objects[1])->tick;
            tick = expiry_of(tick);
        } else if (type.value->type == entt::type_hash<schema::TimeScale>::value()) {
            reinterpret_cast<schema::TimeScale*>(objects[1])->restart(table_->tick());
        }
        column.set(spawned_[holder], objects[1]);
        if (std::byte* held = awaits ? column.find(spawned_[holder]) : nullptr) {
            open[holder].components.push_back(find_open(type, value, held));
            losses_->count(losses_->add(type.name, "names an entity that is not here",
                                        mapping::LossList::Odds::possible));
        }
        return true;
    });
}

void Arrival::strip_promoted() {
    if (promoted.empty()) {
        return;
    }
    const SavedStorages storages{*table_};
    for (const world::Column& held : std::span{storages.all}.first(storages.first_rule)) {
        const schema::Type& type = held.type();
        std::vector<bool> is_given(spawned_.size());
        for (const auto* columns : {&archive_->components, &archive_->added}) {
            const auto column = std::ranges::find(*columns, &type, &SavedColumn::type);
            for (std::size_t index = 0; column != columns->end() && index < column->holders.size();
                 ++index) {
                is_given[column->holders[index]] = true;
            }
        }
        for (const auto& [place, entity] : promoted) {
            if (!is_given[place]) {
                held.storage().remove(entity);
            }
        }
    }
}

/// An entity has as long to live as it had, in seconds.
Tick Arrival::expiry_of(Tick saved) const {
    const std::int64_t left = std::max(saved, archive_->tick) - archive_->tick;
    const std::int64_t now = table_->catalog().tick_rate;
    const std::int64_t then = archive_->tick_rate;
    // Far beyond any game's end, and still safe to scale and add to.
    constexpr std::int64_t never = std::int64_t{1} << 52;
    return table_->tick() + (now == then ? std::min(left, never << 10U)
                                         : (std::min(left, never) * now + then / 2) / then);
}

/// Rules go on after the recipes, to override any that a recipe has added.
void Arrival::restore_rules() {
    std::map<std::uint32_t, OpenReferences> ignored;
    std::vector<bool> has_rule;
    for (const schema::Type& type : rule_types()) {
        has_rule.assign(spawned_.size(), false);
        const auto column = std::ranges::find(archive_->rules, &type, &SavedColumn::type);
        if (column != archive_->rules.end()) {
            restore(*column, ignored);
            for (const std::uint32_t holder : column->holders) {
                has_rule[holder] = true;
            }
        }
        entt::sparse_set* storage = table_->registry().storage(type.value->type);
        for (std::size_t place = 0; storage != nullptr && place < spawned_.size(); ++place) {
            if (!has_rule[place] && spawned_[place] != entt::null) {
                storage->remove(spawned_[place]);
            }
        }
    }
}

Named Arrival::named(NetRef ref) const {
    const auto found = archive_->outsiders.find(ref.id);
    return {ref, found != archive_->outsiders.end() ? found->second : Lineage{}};
}

/// A map's order in memory need not be that of the archive, so the value is decoded once more, in
/// place, to learn where each reference goes.
OpenReferences::Fields Arrival::find_open(const schema::Type& type, const schema::Value& value,
                                          std::byte* object) {
    schema::ValueDecoder decoder{schema::Fidelity::full};
    decoder.decode(type.root, value, object, [&](NetRef ref) { return resolve(ref); });
    entt::dense_map<const entt::entity*, NetRef> by_place;
    for (std::size_t index = 0; const entt::entity* place : decoder.destinations()) {
        const NetRef ref = value.refs[index++];
        by_place.emplace(place, ref);
        if (place == nullptr && ref && resolve(ref) == entt::null) {
            host_->warnings.once(
                "an adopted map or set has lost an entry, whose key is an entity that "
                "is not here; export the two together, or adopt the key first");
        }
    }
    OpenReferences::Fields fields{&type};
    for (const entt::entity* place : places_in(type, object)) {
        const NetRef ref = by_place[place];
        fields.held.push_back(*place);
        fields.awaited.push_back(ref && *place == entt::null ? named(ref) : Named{});
    }
    return fields;
}

entt::entity Arrival::resolve(NetRef ref) {
    if (const auto found = by_saved_id_.find(ref.id); found != by_saved_id_.end()) {
        return found->second;
    }
    if (!ref || world::is_local(ref)) {
        return entt::null;
    }
    const Named wanted = named(ref);
    if (const entt::entity same = find_here(*host_, wanted); same != entt::null) {
        return same;
    }
    // A game that spawns its level in the same order in each run gives it the same references.
    const entt::entity alike = table_->directory().resolve(ref);
    const schema::Archetype* archetype = wanted.lineage.archetype;
    if (alike == entt::null ||
        (archetype != nullptr && archetype != &table_->archetype_of(alike))) {
        return entt::null;
    }
    names_stranger_ = true;
    host_->warnings.once(
        "a loaded or adopted entity names one of another run, and now names the one that "
        "has the same id here; unless that is meant, give each run its own "
        "ServerSettings::first_id");
    return alike;
}

/// What named an entity that is replaced names its replacement from now on.
void Arrival::end_replaced() {
    if (replaced.empty()) {
        return;
    }
    std::vector<entt::entity> ended;
    ended.reserve(replaced.size());
    for (const auto& [entity, place] : replaced) {
        ended.push_back(entity);
    }
    table_->references().rewrite(ended, [&](entt::entity& named) {
        if (const auto found = replaced.find(named); found != replaced.end()) {
            named = spawned_[found->second];
        }
    });
    for (const auto& [entity, place] : replaced) {
        if (table_->is_ending(entity)) {
            // This may be a listener's call, from inside the entity's own destruction.
            host_->lifecycle.queue_despawn(entity);
            continue;
        }
        table_->retire(entity);
        table_->destroy(entity);
    }
}

} // namespace entangle::migration
