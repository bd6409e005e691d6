// Spawns the entities of an export.

#include "migration/export_format.hpp"
#include "migration/open_references.hpp"

namespace entangle {
namespace {

using migration::Export;
using migration::ExportedEntity;

/// One call of `adopt`.
class Adoption {
public:
    Adoption(detail::ServerHost& host, const Export& arriving)
        : host_{&host}, table_{&host.entities}, arriving_{&arriving} {}

    /// Finds what each entity replaces, and changes nothing.
    Result<> check();
    Result<std::vector<entt::entity>> perform();

private:
    Result<> check(const ExportedEntity& entity);
    Result<> spawn_all();
    void restore(entt::entity entity, const ExportedEntity& exported);
    [[nodiscard]] migration::OpenReferences::Fields
    find_open(const schema::Type& type, const schema::Value& value, std::byte* object) const;
    void end_replaced();
    [[nodiscard]] migration::Named named(NetRef ref) const {
        return {ref, arriving_->lineage_of(ref.id)};
    }
    [[nodiscard]] entt::entity resolve(NetRef ref) const;

    detail::ServerHost* host_;
    world::EntityTable* table_;
    const Export* arriving_;
    std::vector<NetId> promised_ = host_->lifecycle.promised_ids();
    /// The earlier lives and singletons that are here, each with the id of its replacement.
    std::map<entt::entity, NetId> replaced_;
    std::vector<entt::entity> adopted_;
    entt::dense_map<NetId, entt::entity> adopted_by_id_;
};

Result<> Adoption::check() {
    for (const ExportedEntity& entity : arriving_->entities) {
        for (const auto& [type, value] : entity.components) {
            const entt::entity holder =
                type->behaviour.singleton ? table_->holder_of(table_->column(*type)) : entt::null;
            if (holder != entt::null) {
                replaced_.emplace(holder, entity.ref.id);
            }
        }
    }
    for (const ExportedEntity& entity : arriving_->entities) {
        if (Result<> checked = check(entity); !checked) {
            return checked;
        }
    }
    return table_->capacity().check(arriving_->entities.size());
}

Result<> Adoption::check(const ExportedEntity& entity) {
    const NetId id = entity.ref.id;
    const auto name = [&] {
        return "entity " + std::to_string(to_number(id)) + " (" + entity.archetype->name + ")";
    };
    const entt::entity here = table_->directory().find(id).entity;
    const bool is_stranger = here != entt::null && !replaced_.contains(here) &&
                             (find_here(*host_, named(entity.ref)) != here ||
                              &table_->archetype_of(here) != entity.archetype);
    if (is_stranger || std::ranges::binary_search(promised_, id)) {
        return Error{Cause::not_permitted,
                     name() + " cannot be adopted, since another entity has that id here; give "
                              "each server, and each run of one, its own ids with "
                              "ServerSettings::first_id, or adopt before anything is spawned"};
    }
    const world::SpawnStatus status = table_->directory().status_of(entity.ref, table_->tick());
    if (status == world::SpawnStatus::stale || status == world::SpawnStatus::duplicate) {
        return Error{Cause::stale, name() + " has already been here in this or a later life"};
    }
    if (here != entt::null) {
        replaced_.emplace(here, id);
    }
    return {};
}

Result<std::vector<entt::entity>> Adoption::perform() {
    // First, since recipes and listeners may spawn.
    std::vector<NetId> ids;
    ids.reserve(arriving_->entities.size());
    for (const ExportedEntity& entity : arriving_->entities) {
        ids.push_back(entity.ref.id);
    }
    const server::ServerLifecycle::Reservation reservation = host_->lifecycle.reserve(ids);
    if (Result<> spawned = spawn_all(); !spawned) {
        host_->lifecycle.unreserve(reservation);
        return spawned.error();
    }
    end_replaced();
    // Rules go on after the recipes, to override any that a recipe has added.
    for (std::size_t index = 0; index < adopted_.size(); ++index) {
        const ExportedEntity& entity = arriving_->entities[index];
        const entt::handle made{table_->registry(), adopted_[index]};
        entity.rules.apply(made, table_->tick());
        migration::set_or_remove(made, entity.leader ? std::optional{Group{resolve(entity.leader)}}
                                                     : std::nullopt);
    }
    migration::close_references(*host_, ids);
    return adopted_;
}

Result<> Adoption::spawn_all() {
    world::Lifecycle::Transaction transaction{host_->lifecycle};
    for (const ExportedEntity& entity : arriving_->entities) {
        const NetId id = entity.ref.id;
        const Result<entt::entity> made =
            transaction.create({entity.archetype, entity.ref, Role::authority, false});
        if (!made) {
            return made.error();
        }
        host_->lifecycle.set_run_of(*made, to_number(arriving_->lineage_of(id).origin));
        adopted_by_id_[id] = adopted_.emplace_back(*made);
    }
    for (std::size_t index = 0; index < adopted_.size(); ++index) {
        restore(adopted_[index], arriving_->entities[index]);
    }
    return transaction.commit(world::Lifecycle::Transaction::IfDestroyed::fail);
}

void Adoption::restore(entt::entity entity, const ExportedEntity& exported) {
    schema::Codec codec{schema::Fidelity::full};
    migration::OpenReferences open;
    for (const auto& [type, value] : exported.components) {
        if (type->refines) {
            continue;
        }
        bool awaits = false;
        const world::Objects object{*type};
        codec.decode(type->root, value, object[0], [&](NetRef ref) {
            const entt::entity target = resolve(ref);
            awaits |= ref && target == entt::null;
            return target;
        });
        table_->column(*type).set(entity, object[0]);
        if (std::byte* held = awaits ? table_->column(*type).find(entity) : nullptr) {
            open.components.push_back(find_open(*type, value, held));
        }
    }
    if (!open.components.empty()) {
        migration::leave_open(*host_, entity, open);
    }
}

/// A map's order in memory need not be that of the export, so the value is decoded once more, in
/// place, to learn where each reference goes.
migration::OpenReferences::Fields
Adoption::find_open(const schema::Type& type, const schema::Value& value, std::byte* object) const {
    schema::ValueDecoder decoder{schema::Fidelity::full};
    decoder.decode(type.root, value, object, [&](NetRef ref) { return resolve(ref); });
    entt::dense_map<const entt::entity*, NetRef> refs;
    for (std::size_t index = 0; const entt::entity* place : decoder.destinations()) {
        const NetRef ref = value.refs[index++];
        refs.emplace(place, ref);
        if (place == nullptr && ref && resolve(ref) == entt::null) {
            host_->warnings.once(
                "an adopted map or set has lost an entry, whose key is an entity that "
                "is not here; export the two together, or adopt the key first");
        }
    }
    migration::OpenReferences::Fields fields{&type};
    for (const entt::entity* place : migration::places_in(type, object)) {
        const NetRef ref = refs[place];
        fields.held.push_back(*place);
        fields.awaited.push_back(ref && *place == entt::null ? named(ref) : migration::Named{});
    }
    return fields;
}

entt::entity Adoption::resolve(NetRef ref) const {
    if (const auto found = adopted_by_id_.find(ref.id); found != adopted_by_id_.end()) {
        return found->second;
    }
    const migration::Named wanted = named(ref);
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
    host_->warnings.once("an adopted entity names one of another run, and now names the one that "
                         "has the same id here; unless that is meant, give each run its own "
                         "ServerSettings::first_id");
    return alike;
}

/// What named an entity that is replaced names its replacement from now on.
void Adoption::end_replaced() {
    if (replaced_.empty()) {
        return;
    }
    std::vector<entt::entity> ended;
    ended.reserve(replaced_.size());
    for (const auto& [entity, id] : replaced_) {
        ended.push_back(entity);
    }
    table_->references().rewrite(ended, [&](entt::entity& named) {
        if (const auto found = replaced_.find(named); found != replaced_.end()) {
            named = adopted_by_id_.at(found->second);
        }
    });
    for (const auto& [entity, id] : replaced_) {
        if (table_->is_ending(entity)) {
            // This may be a listener's call, from inside the entity's own destruction.
            host_->lifecycle.queue_despawn(entity);
            continue;
        }
        table_->retire(entity);
        table_->destroy(entity);
    }
}

} // namespace

Result<std::vector<entt::entity>> Server::adopt(Bytes exported) {
    if (host_->lifecycle.busy()) {
        return Error{Cause::not_permitted, "entities cannot be adopted inside a step"};
    }
    host_->entities.storage_check().run();
    const Result<Export> arriving = migration::read_export(exported, host_->entities.catalog());
    if (!arriving) {
        return arriving.error();
    }
    Adoption adoption{*host_, *arriving};
    const Result<> checked = adoption.check();
    return checked ? adoption.perform() : checked.error();
}

} // namespace entangle
