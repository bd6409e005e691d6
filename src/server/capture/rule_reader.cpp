#include "server/capture/rule_reader.hpp"

#include "server/capture/lane_reader.hpp"

namespace entangle::server {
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

/// Groups of groups are one group. Where leaders form a cycle, its lowest entity stands for it.
entt::entity RuleReader::top_leader(entt::entity member) const {
    const auto next = [&](entt::entity entity) {
        const Group* group = find_in(groups_, entity);
        return group != nullptr && history_->index_of(group->leader) != none ? group->leader
                                                                             : entity;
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
    ruled_.swap(were_ruled_);
    ruled_.clear();
    leaders_.clear();
    for (const auto [member, group] : groups_->each()) {
        if (history_->index_of(member) != none && history_->index_of(group.leader) != none) {
            include(leaders_, group.leader);
        }
    }
    for (const entt::sparse_set* storage : std::initializer_list<const entt::sparse_set*>{
             owners_, always_, owner_only_, rooms_, parents_, groups_, importances_, &leaders_}) {
        for (const entt::entity entity : *storage) {
            if (history_->index_of(entity) != none && !ruled_.contains(entity)) {
                ruled_.push(entity);
                visit(entity);
            }
        }
    }
    for (const entt::entity entity : were_ruled_) {
        if (!ruled_.contains(entity) && history_->index_of(entity) != none) {
            visit(entity);
        }
    }
    read_viewpoints();
}

void RuleReader::visit(entt::entity entity) {
    const EntityIndex index = history_->index_of(entity);
    const Owner* owner = find_in(owners_, entity);
    const Group* group = find_in(groups_, entity);
    const Parent* parent = find_in(parents_, entity);
    const Rooms* rooms = find_in(rooms_, entity);
    const Importance* importance = find_in(importances_, entity);

    const EntityIndex group_leader =
        group != nullptr && group->leader != entity ? history_->index_of(group->leader) : none;
    const EntityIndex leader = group_leader == none && parent != nullptr
                                   ? history_->index_of(parent->entity)
                                   : group_leader;
    const ClientId client = owner != nullptr ? owner->client : ClientId::none;
    scopes_->interest().set_rules(index,
                                  {scopes_->viewer_of(client), leader, always_->contains(entity),
                                   owner_only_->contains(entity)});
    scopes_->interest().set_rooms(index, rooms != nullptr ? &rooms->ids : nullptr);
    history_->set_owner(index, client);
    if (parent != nullptr && leader == none && rooms == nullptr) {
        check_orphan(entity, *parent);
    }
    const float weight = importance != nullptr ? importance->weight : 1;
    history_->set_importance(index, weight > 1.0F / 16 ? std::min(weight, 16.0F) : 1.0F / 16);

    const bool grouped = group_leader != none || leaders_.contains(entity);
    history_->set_group(index, grouped
                                   ? history_->info(history_->index_of(top_leader(entity))).ref.id
                                   : NetId::invalid);
}

void RuleReader::check_orphan(entt::entity entity, Parent parent) const {
    const auto& position = history_->catalog().position;
    if (position && parent.entity != entt::null && !entities_->registry().valid(parent.entity) &&
        !entities_->registry().any_of<OwnerOnly, AlwaysRelevant>(entity) &&
        !entities_->column(history_->catalog().components[position->component]).has(entity)) {
        const schema::Archetype& archetype = entities_->archetype_of(entity);
        warnings_->once(this, &archetype, [&] {
            return archetype.name + " has outlived its Parent, and with no position of its own is "
                                    "now seen from anywhere; despawn it, or remove the Parent";
        });
    }
}

void RuleReader::read_viewpoints() {
    entt::registry& registry = entities_->registry();
    const bool any =
        !registry.storage<Viewpoint>().empty() || !registry.storage<RoomViewpoint>().empty();
    const auto& position = history_->catalog().position;
    if (!position) {
        if (any) {
            warnings_->once(
                "a Viewpoint hides nothing, as no component has an interest_position()");
        }
        return;
    }
    const world::Column& column =
        entities_->column(history_->catalog().components[position->component]);
    if (any || scopes_->empty() || column.storage().empty() || !last_viewpoint_) {
        last_viewpoint_ = entities_->tick();
    } else if (entities_->tick() - *last_viewpoint_ >
               3 * std::int64_t{history_->catalog().tick_rate}) {
        warnings_->once("no client has a Viewpoint, so of the entities with an "
                        "interest_position() each sees only its own");
    }

    // A viewpoint's key is its entity's slot, and for a room's also the viewer that shares it.
    const auto put = [&](entt::entity entity, ViewerIndex viewer, float radius,
                         std::uint64_t sharer) {
        if (const std::byte* object = column.find(entity); object != nullptr && viewer != none) {
            scopes_->interest().put_viewpoint(sharer << 32U | entt::to_entity(entity), viewer,
                                              position_in(*position, object), radius);
        }
    };
    for (const auto [entity, own] :
         registry.view<const Viewpoint>(entt::exclude<Despawning>).each()) {
        put(entity, scopes_->viewer_of(own.client), own.radius, 0);
    }
    for (const auto [entity, shared] :
         registry.view<const RoomViewpoint>(entt::exclude<Despawning>).each()) {
        for (const ViewerIndex viewer : scopes_->interest().viewers_in(shared.room)) {
            put(entity, viewer, shared.radius, std::uint64_t{viewer} + 1);
        }
    }
}

} // namespace entangle::server
