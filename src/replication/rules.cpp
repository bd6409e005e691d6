#include "replication/rules.hpp"

namespace entangle::replication {
namespace {

template <typename Storage>
auto* find_in(const Storage* storage, entt::entity entity) {
    return storage->contains(entity) ? &storage->get(entity) : nullptr;
}

void include(entt::sparse_set& set, entt::entity entity) {
    if (!set.contains(entity)) {
        set.push(entity);
    }
}

} // namespace

RuleReader::RuleReader(world::Population& population, Store& store, interest::Interest& interest,
                       const Viewers& viewers)
    : population_{&population},
      store_{&store},
      interest_{&interest},
      viewers_{&viewers},
      owners_{&population.registry().storage<Owner>()},
      always_{&population.registry().storage<AlwaysRelevant>()},
      owner_only_{&population.registry().storage<OwnerOnly>()},
      rooms_{&population.registry().storage<Rooms>()},
      parents_{&population.registry().storage<Parent>()},
      groups_{&population.registry().storage<Group>()},
      importances_{&population.registry().storage<Importance>()} {}

interest::ViewerIndex RuleReader::viewer_of(ClientId client) const {
    const auto found = viewers_->find(client);
    return found == viewers_->end() ? none : found->second;
}

/// Groups of groups are one group. Where leaders form a cycle, its lowest entity stands for it.
entt::entity RuleReader::top_leader(entt::entity member) const {
    const auto next = [&](entt::entity entity) {
        const Group* group = find_in(groups_, entity);
        return group != nullptr && store_->index_of(group->leader) != none ? group->leader : entity;
    };
    entt::entity slow = next(member);
    for (entt::entity fast = next(slow); slow != fast; fast = next(next(fast))) {
        slow = next(slow);
    }
    entt::entity lowest = slow;
    for (entt::entity entity = next(slow); entity != slow; entity = next(entity)) {
        lowest = std::min(lowest, entity);
    }
    return lowest;
}

void RuleReader::read() {
    reclassified_.clear();
    ruled_.swap(were_ruled_);
    ruled_.clear();
    leaders_.clear();
    for (const auto [member, group] : groups_->each()) {
        if (store_->index_of(member) != none && store_->index_of(group.leader) != none) {
            include(leaders_, group.leader);
        }
    }
    for (const entt::sparse_set* storage : std::initializer_list<const entt::sparse_set*>{
             owners_, always_, owner_only_, rooms_, parents_, groups_, importances_, &leaders_}) {
        for (const entt::entity entity : *storage) {
            if (store_->index_of(entity) != none && !ruled_.contains(entity)) {
                ruled_.push(entity);
                visit(entity);
            }
        }
    }
    for (const entt::entity entity : were_ruled_) {
        if (!ruled_.contains(entity) && store_->index_of(entity) != none) {
            visit(entity);
        }
    }
    read_viewpoints();
}

void RuleReader::visit(entt::entity entity) {
    const EntityIndex index = store_->index_of(entity);
    const Owner* owner = find_in(owners_, entity);
    const Group* group = find_in(groups_, entity);
    const Parent* parent = find_in(parents_, entity);
    const Rooms* rooms = find_in(rooms_, entity);
    const Importance* importance = find_in(importances_, entity);

    const EntityIndex group_leader =
        group != nullptr && group->leader != entity ? store_->index_of(group->leader) : none;
    const EntityIndex leader =
        group_leader == none && parent != nullptr ? store_->index_of(parent->entity) : group_leader;
    const ClientId client = owner != nullptr ? owner->client : ClientId::none;
    interest_->set_rules(index, {viewer_of(client), leader, always_->contains(entity),
                                 owner_only_->contains(entity)});
    interest_->set_rooms(index, rooms != nullptr ? &rooms->ids : nullptr);
    set_owner(index, client);
    if (parent != nullptr && leader == none && rooms == nullptr) {
        check_orphan(entity, *parent);
    }
    const float weight = importance != nullptr ? importance->weight : 1;
    store_->standing(index).importance = weight > 1.0F / 16 ? std::min(weight, 16.0F) : 1.0F / 16;

    const bool grouped = group_leader != none || leaders_.contains(entity);
    const NetId key =
        grouped ? store_->details(store_->index_of(top_leader(entity))).ref.id : NetId::invalid;
    if (std::exchange(store_->details(index).group, key) != key) {
        reclassified_.push_back(index);
    }
}

void RuleReader::check_orphan(entt::entity entity, Parent parent) const {
    const auto& position = store_->catalog().position;
    if (position && parent.entity != entt::null && !population_->registry().valid(parent.entity) &&
        !population_->registry().any_of<OwnerOnly, AlwaysRelevant>(entity) &&
        !population_->column(store_->catalog().components[position->component]).has(entity)) {
        const schema::Archetype& archetype = population_->archetype_of(entity);
        population_->warnings().once(this, &archetype, [&] {
            return archetype.name + " has outlived its Parent, and with no position of its own is "
                                    "now seen from anywhere; despawn it, or remove the Parent";
        });
    }
}

void RuleReader::set_owner(EntityIndex index, ClientId owner) {
    Store::Details& details = store_->details(index);
    if (std::exchange(details.profile.owner, owner) == owner) {
        return;
    }
    if (details.born != store_->frame()) {
        details.profile.key.reset();
    }
    const Layout& layout = *store_->state(index).layout;
    store_->reshape(index, layout);
    // The old and the new owner each get components that they have not had.
    for (const Layout::Part& part : layout.parts) {
        if (part.type->behaviour.audience != schema::Audience::everyone) {
            for (Store::Parcel& parcel :
                 std::span{details.parcels}.subspan(part.first_parcel, part.parcel_count)) {
                parcel.changed = store_->frame();
            }
        }
    }
    reclassified_.push_back(index);
}

void RuleReader::read_viewpoints() {
    entt::registry& registry = population_->registry();
    const bool any =
        !registry.storage<Viewpoint>().empty() || !registry.storage<RoomViewpoint>().empty();
    const auto& position = store_->catalog().position;
    if (!position) {
        if (any) {
            population_->warnings().once(
                "a Viewpoint hides nothing, as no component has an interest_position()");
        }
        return;
    }
    const world::Column& column =
        population_->column(store_->catalog().components[position->component]);
    if (any || viewers_->empty() || column.storage().empty() || !sighted_) {
        sighted_ = population_->tick();
    } else if (population_->tick() - *sighted_ > 3 * std::int64_t{store_->catalog().tick_rate}) {
        population_->warnings().once("no client has a Viewpoint, so of the entities with an "
                                     "interest_position() each sees only its own");
    }

    // A room's eye is told from the entity's own by its viewer.
    const auto put = [&](entt::entity entity, interest::ViewerIndex viewer, float radius,
                         std::uint64_t sharer) {
        if (const std::byte* object = column.find(entity); object != nullptr && viewer != none) {
            interest_->put_eye(sharer << 32U | entt::to_integral(entity), viewer,
                               position_in(*position, object), radius);
        }
    };
    for (const auto [entity, own] :
         registry.view<const Viewpoint>(entt::exclude<Despawning>).each()) {
        put(entity, viewer_of(own.client), own.radius, 0);
    }
    for (const auto [entity, shared] :
         registry.view<const RoomViewpoint>(entt::exclude<Despawning>).each()) {
        for (const interest::ViewerIndex viewer : interest_->viewers_in(shared.room)) {
            put(entity, viewer, shared.radius, std::uint64_t{viewer} + 1);
        }
    }
}

} // namespace entangle::replication
