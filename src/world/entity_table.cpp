#include "world/entity_table.hpp"

namespace entangle::world {
namespace {

struct Membership {};
struct InUse {};

entt::sparse_set& role_tags(entt::registry& registry, Role role) {
    switch (role) {
    case Role::authority:
        return registry.storage<Authority>();
    case Role::autonomous:
        return registry.storage<AutonomousProxy>();
    default:
        return registry.storage<SimulatedProxy>();
    }
}

} // namespace

EntityTable::EntityTable(entt::registry& registry, Schema schema, Warnings& warnings)
    : registry_{&registry}, schema_{std::move(schema)} {
    if (registry.ctx().contains<InUse>()) {
        warnings.once("this registry already has a Server or Client; each needs its own");
    } else {
        // An earlier client's copies would stand beside the new ones for ever.
        const auto known = registry.view<Identity>();
        for (const entt::entity entity : std::vector<entt::entity>(known.begin(), known.end())) {
            if (is_copy(entity)) {
                registry.destroy(entity);
            }
        }
    }
    registry.ctx().emplace<InUse>();
    // Storages are made now, so that threads that only read the registry never add one.
    static_cast<void>(
        registry.view<Active, Despawning, Owner, Authority, AutonomousProxy, SimulatedProxy>());
    // `destroy` goes through the storages newest first, and an entity's reference ends with this
    // one. So it comes before those of the rules, whose listeners can then still ask for the
    // reference.
    static_cast<void>(registry.storage<Replicated>());
    registry.on_destroy<Identity>().connect<&EntityTable::unindex>(*this);
    storage_check_.add_watched<Identity>();
    storage_check_.add<Group>();
    for (const auto* types : {&catalog().components, &catalog().inputs, &catalog().saved}) {
        for (const schema::Type& type : *types) {
            storage_check_.add(type.storage->storage(registry));
        }
    }
    for (const schema::Archetype& archetype : catalog().archetypes) {
        for (const detail::RoleComponent& component : archetype.role_components) {
            component.storage(registry);
        }
    }
    add_client_storages();
    // Last, so that `destroy` takes an entity out of these first, as `is_copy_in_destroy` needs.
    for (const schema::Archetype& archetype : catalog().archetypes) {
        const std::string name = "entangle archetype " + std::to_string(archetype.id.value);
        members_.push_back(
            &registry.storage<Membership>(entt::hashed_string::value(name.data(), name.size())));
        storage_check_.add(*members_.back());
    }
}

/// A server makes them too, since its registry may go on to serve a client. Only a client points at
/// the presented and the local ones, so only it adds them to the `StorageCheck`.
void EntityTable::add_client_storages() {
    static_cast<void>(registry_->view<OutOfView, OnTimeline, Dismissed>());
    for (const schema::Type& type : catalog().components) {
        if (type.presented != nullptr) {
            type.presented->storage(*registry_);
        }
    }
    for (const schema::Type& type : catalog().locals) {
        type.storage->storage(*registry_);
    }
    retired_copies_ = &registry_->storage<Membership>();
    storage_check_.add(*retired_copies_);
}

EntityTable::~EntityTable() {
    registry_->ctx().erase<InUse>();
    registry_->on_destroy<Identity>().disconnect(this);
}

void EntityTable::set_schema(Schema schema) {
    former_schema_ = std::exchange(schema_, std::move(schema));
    columns_ = columns_of(*registry_, catalog().components);
}

entt::entity EntityTable::create(const SpawnSpec& spec) {
    ENTANGLE_ASSERT(capacity_.check(1), "a spawn has checked that the registry has room");
    const entt::entity entity = registry_->create();
    assign_identity(entity, spec);
    const schema::Archetype& archetype = *spec.archetype;
    if (archetype.settings.lifetime > 0 && spec.role == Role::authority) {
        put(entity, Expiry{tick_ + archetype.settings.lifetime});
    }
    for (const schema::Listing& listing : archetype.listings) {
        const Column& column = columns_[listing.component];
        const bool withheld = spec.role == Role::autonomous && !column.type().is_sent_to(true);
        if (spec.with_defaults && !listing.optional && !withheld) {
            column.ensure(entity);
        }
    }
    if (spec.owner) {
        put(entity, *spec.owner);
    }
    return entity;
}

void EntityTable::check_storages(const schema::Archetype& archetype) const {
    storage_check_.run(entt::type_hash<Identity>::value());
    for (const schema::Listing& listing : archetype.listings) {
        storage_check_.run(catalog().components[listing.component].value->type);
    }
}

entt::entity EntityTable::holder_of(const Column& singleton) const {
    const entt::registry& registry = *registry_;
    for (const entt::entity entity :
         std::span{singleton.storage().data(), singleton.storage().size()}) {
        const auto* identity = registry.try_get<Identity>(entity);
        if (registry.valid(entity) && !is_ending(entity) &&
            (identity == nullptr || identity->archetype == no_archetype)) {
            return entity;
        }
    }
    return entt::null;
}

void EntityTable::assign_identity(entt::entity entity, const SpawnSpec& spec) {
    put(entity, Identity{spec.ref, spec.archetype->id, tick_});
    set_role(entity, spec.role);
}

Result<> EntityTable::construct(entt::entity entity, const SpawnSpec& spec) {
    if (!registry_->valid(entity)) {
        return {};
    }
    const std::string& name = spec.archetype->name;
    for (const schema::Recipe& recipe : spec.archetype->recipes) {
        if (Result<> made = recipe(entt::handle{*registry_, entity}, spec.role); !made) {
            return Error{Cause::recipe_failed, name + ": " + made.error().message};
        }
        const auto* identity =
            registry_->valid(entity) ? registry_->try_get<Identity>(entity) : nullptr;
        if (identity == nullptr || identity->ref != spec.ref ||
            identity->archetype != spec.archetype->id) {
            return Error{Cause::recipe_failed, name + ": its recipe changed its identity"};
        }
    }
    return {};
}

void EntityTable::activate(entt::entity entity) {
    if (!registry_->all_of<Identity>(entity)) {
        return;
    }
    const NetRef ref = registry_->get<Identity>(entity).ref;
    directory_.add(ref, entity);
    set_presence(*members_[archetype_of(entity).index], entity, true);
    activated_.publish(entity, ref);
}

void EntityTable::rename(entt::entity entity, NetRef ref) {
    unindex(entity);
    registry_->get<Identity>(entity).ref = ref;
    directory_.add(ref, entity);
}

void EntityTable::set_presence(entt::sparse_set& storage, entt::entity entity, bool present) const {
    if (present) {
        ensure(*registry_, storage, entity);
    } else {
        storage.remove(entity);
    }
}

void EntityTable::set_role(entt::entity entity, Role role) {
    for (const Role each : {Role::authority, Role::autonomous, Role::simulated}) {
        set_presence(role_tags(*registry_, each), entity, each == role);
    }
    const std::vector<detail::RoleComponent>& components = archetype_of(entity).role_components;
    for (const detail::RoleComponent& component : components) {
        const auto keeps = [&](const detail::RoleComponent& other) {
            return other.role == role && other.type == component.type;
        };
        set_presence(component.storage(*registry_), entity, std::ranges::any_of(components, keeps));
    }
}

void EntityTable::retire(entt::entity entity) {
    set_tag<Despawning>(entity);
    set_tag<Active>(entity, false);
    if (registry_->all_of<Identity>(entity)) {
        if (members_[archetype_of(entity).index]->remove(entity) && is_copy(entity)) {
            set_presence(*retired_copies_, entity, true);
        }
        retired_.publish(entity);
    }
}

void EntityTable::destroy(entt::entity entity) {
    if (registry_->valid(entity) && std::ranges::count(in_destroy_, entity) == 0) {
        in_destroy_.push_back(entity);
        registry_->destroy(entity);
        in_destroy_.pop_back();
    }
}

bool EntityTable::is_ending(entt::entity entity) const {
    return registry_->all_of<Despawning>(entity) || std::ranges::count(in_destroy_, entity) > 0;
}

void EntityTable::revive(entt::entity entity) {
    set_tag<Despawning>(entity, false);
    set_presence(*members_[archetype_of(entity).index], entity, true);
}

void EntityTable::unindex(entt::entity entity) {
    if (const NetRef indexed = ref(entity)) {
        directory_.remove(indexed.id);
        unindexed_.publish(entity, indexed);
    }
}

NetRef EntityTable::ref(entt::entity entity) const {
    const auto* identity = std::as_const(*registry_).try_get<Identity>(entity);
    return identity != nullptr && directory_.resolve(identity->ref) == entity ? identity->ref
                                                                              : NetRef{};
}

const schema::Archetype& EntityTable::archetype_of(entt::entity entity) const {
    const auto* identity = std::as_const(*registry_).try_get<Identity>(entity);
    const schema::Archetype* archetype =
        identity != nullptr ? catalog().find(identity->archetype) : nullptr;
    return archetype != nullptr ? *archetype : catalog().marked();
}

void EntityTable::select(entt::entity entity, const schema::Archetype& archetype,
                         schema::Selection& selection) const {
    selection.clear();
    for (std::uint32_t position = 0; position < archetype.listings.size(); ++position) {
        if (columns_[archetype.listings[position].component].has(entity)) {
            selection.push_back(position);
        }
    }
}

bool EntityTable::is_copy_in_destroy(entt::entity entity) const {
    return !members_[archetype_of(entity).index]->contains(entity) &&
           !retired_copies_->contains(entity);
}

const entt::sparse_set& EntityTable::members(ArchetypeId archetype) const {
    const schema::Archetype* found = catalog().find(archetype);
    return found != nullptr ? *members_[found->index] : nobody_;
}

Result<const schema::Type*> EntityTable::check_input(entt::entity entity,
                                                     detail::AnyValue input) const {
    const schema::Type* type = schema::find(catalog().inputs, input.type);
    if (type == nullptr) {
        return schema::not_registered(input.type_name, "an input");
    }
    storage_check_.run(input.type);
    if (!registry_->valid(entity)) {
        return Error{Cause::unknown_entity,
                     "the entity that was given " + type->name + " does not exist"};
    }
    return type;
}

} // namespace entangle::world
