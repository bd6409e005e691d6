#include "world/population.hpp"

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

void set_presence(entt::sparse_set& storage, entt::entity entity, bool present) {
    if (!present) {
        storage.remove(entity);
    } else if (!storage.contains(entity)) {
        storage.push(entity);
    }
}

} // namespace

Population::Population(entt::registry& registry, Schema schema, Side side, OnWarning on_warning)
    : registry_{&registry},
      schema_{std::move(schema)},
      side_{side},
      columns_{columns_of(registry, catalog().components)},
      warnings_{std::move(on_warning)} {
    if (registry.ctx().contains<InUse>()) {
        warnings_.once("this registry already has a Server or Client; each needs its own");
    } else {
        // An earlier client's copies would stand beside the new ones for ever.
        for (const entt::entity entity : registry.view<Identity>()) {
            if (is_copy(entity)) {
                registry.destroy(entity);
            }
        }
    }
    registry.ctx().emplace<InUse>();
    for (const schema::Archetype& archetype : catalog().archetypes) {
        const std::string name = "entangle archetype " + std::to_string(archetype.id.value);
        members_.push_back(
            &registry.storage<Membership>(entt::hashed_string::value(name.data(), name.size())));
    }
    // Storages are made now, so that threads that only read the registry never add one.
    static_cast<void>(
        registry.view<Active, Despawning, Owner, Authority, AutonomousProxy, SimulatedProxy>());
    registry.on_destroy<Identity>().connect<&Population::end>(*this);
    registry.on_destroy<Replicated>().connect<&Population::unmarked>(*this);
}

Population::~Population() {
    registry_->ctx().erase<InUse>();
    registry_->on_destroy<Identity>().disconnect(this);
    registry_->on_destroy<Replicated>().disconnect(this);
}

entt::entity Population::create(const Birth& birth) {
    const entt::entity entity = registry_->create();
    enrol(entity, birth);
    const schema::Archetype& archetype = *birth.archetype;
    if (archetype.settings.lifetime > 0 && birth.role == Role::authority) {
        registry_->emplace<Expiry>(entity, tick_ + archetype.settings.lifetime);
    }
    for (const schema::Listing& listing : archetype.listings) {
        const Column& column = columns_[listing.component];
        const bool withheld = birth.role == Role::autonomous && !column.type().is_sent_to(true);
        if (birth.with_defaults && !listing.optional && !withheld) {
            column.ensure(entity);
        }
    }
    return entity;
}

void Population::ensure_singletons() {
    for (const Column& column : columns_) {
        if (!column.type().behaviour.singleton || side_ == Side::client) {
            continue;
        }
        const entt::entity holder = holder_of(column);
        const entt::entity entity = holder != entt::null ? holder : registry_->create();
        column.ensure(entity);
        set_presence(registry_->storage<Replicated>(), entity, true);
        set_presence(registry_->storage<AlwaysRelevant>(), entity, true);
    }
}

entt::entity Population::holder_of(const Column& singleton) const {
    const entt::registry& registry = *registry_;
    for (const entt::entity entity :
         std::span{singleton.storage().data(), singleton.storage().size()}) {
        const auto* identity = registry.try_get<Identity>(entity);
        if (registry.valid(entity) && !registry.all_of<Despawning>(entity) &&
            (identity == nullptr || identity->archetype == no_archetype)) {
            return entity;
        }
    }
    return entt::null;
}

void Population::enrol(entt::entity entity, const Birth& birth) {
    registry_->emplace_or_replace<Identity>(entity, birth.ref, birth.archetype->id, tick_);
    set_role(entity, birth.role);
}

Result<> Population::construct(entt::entity entity, const Birth& birth) {
    const std::string& name = birth.archetype->name;
    for (const schema::Recipe& recipe : birth.archetype->recipes) {
        if (Result<> made = recipe(entt::handle{*registry_, entity}, birth.role); !made) {
            return Error{Cause::recipe_failed, name + ": " + made.error().message};
        }
        const auto* identity =
            registry_->valid(entity) ? registry_->try_get<Identity>(entity) : nullptr;
        if (identity == nullptr || identity->ref != birth.ref ||
            identity->archetype != birth.archetype->id) {
            return Error{Cause::recipe_failed, name + ": its recipe changed its identity"};
        }
    }
    return {};
}

void Population::activate(entt::entity entity) {
    const NetRef ref = registry_->get<Identity>(entity).ref;
    directory_.add(ref, entity);
    set_presence(*members_[archetype_of(entity).index], entity, true);
    if (side_ == Side::server) {
        registry_->emplace_or_replace<Active>(entity);
        if (!is_local(ref)) {
            registry_->emplace_or_replace<Replicated>(entity);
            journal_.arrivals.push_back(entity);
        }
    }
}

void Population::rename(entt::entity entity, NetRef ref) {
    unindex(entity);
    registry_->get<Identity>(entity).ref = ref;
    directory_.add(ref, entity);
}

void Population::set_role(entt::entity entity, Role role) {
    for (const Role each : {Role::authority, Role::autonomous, Role::simulated}) {
        set_presence(role_tags(*registry_, each), entity, each == role);
    }
    const std::vector<detail::RoleComponent>& components = archetype_of(entity).role_components;
    for (const detail::RoleComponent& component : components) {
        const auto keeps = [&](const detail::RoleComponent& other) {
            return other.role == role && other.storage == component.storage;
        };
        set_presence(component.storage(*registry_), entity, std::ranges::any_of(components, keeps));
    }
}

void Population::retire(entt::entity entity) {
    registry_->emplace_or_replace<Despawning>(entity);
    registry_->remove<Active>(entity);
    if (registry_->all_of<Identity>(entity)) {
        members_[archetype_of(entity).index]->remove(entity);
        if (side_ == Side::server) {
            journal_.departures.push_back(entity);
        }
    }
}

void Population::revive(entt::entity entity) {
    registry_->remove<Despawning>(entity);
    set_presence(*members_[archetype_of(entity).index], entity, true);
}

void Population::unindex(entt::entity entity) {
    const NetRef indexed = ref(entity);
    if (!indexed) {
        return;
    }
    directory_.remove(indexed.id);
    if (side_ == Side::server && !is_local(indexed)) {
        directory_.bury(indexed, tick_, Ending::despawned);
        journal_.departures.push_back(entity);
    }
}

void Population::end(entt::entity entity) {
    ended_.publish(entity);
    unindex(entity);
}

void Population::unmarked(entt::entity entity) {
    if (side_ == Side::server && !is_local(ref(entity))) {
        unindex(entity);
    }
}

NetRef Population::ref(entt::entity entity) const {
    const auto* identity = std::as_const(*registry_).try_get<Identity>(entity);
    return identity != nullptr && directory_.resolve(identity->ref) == entity ? identity->ref
                                                                              : NetRef{};
}

const schema::Archetype& Population::archetype_of(entt::entity entity) const {
    const schema::Archetype* archetype = catalog().find(registry_->get<Identity>(entity).archetype);
    return archetype != nullptr ? *archetype : catalog().marked();
}

void Population::select(entt::entity entity, const schema::Archetype& archetype,
                        schema::Selection& selection) const {
    selection.clear();
    for (std::uint32_t position = 0; position < archetype.listings.size(); ++position) {
        if (columns_[archetype.listings[position].component].has(entity)) {
            selection.push_back(position);
        }
    }
}

const entt::sparse_set& Population::members(ArchetypeId archetype) const {
    const schema::Archetype* found = catalog().find(archetype);
    return found != nullptr ? *members_[found->index] : nobody_;
}

} // namespace entangle::world
