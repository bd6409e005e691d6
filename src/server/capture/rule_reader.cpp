#include "server/capture/rule_reader.hpp"

namespace entangle::server {
namespace {

/// A parent that is not replicated ends with no sign, so each snapshot checks this many children.
constexpr std::size_t orphan_checks = 16;

template <typename Storage>
auto* find_in(const Storage* storage, entt::entity entity) {
    return storage->contains(entity) ? &storage->get(entity) : nullptr;
}

} // namespace

RuleReader::RuleReader(const world::EntityTable& entities, world::Warnings& warnings,
                       SnapshotHistory& history, Scopes& scopes)
    : entities_{&entities}, warnings_{&warnings}, history_{&history}, scopes_{&scopes} {
    entt::registry& registry = entities.registry();
    shadows_ = {
        world::Shadow::of<Owner>(registry),       world::Shadow::of<AlwaysRelevant>(registry),
        world::Shadow::of<OwnerOnly>(registry),   world::Shadow::of<Parent>(registry),
        world::Shadow::of<Group>(registry),       world::Shadow::of<Importance>(registry),
        world::Shadow::of<VisibleRange>(registry)};
}

void RuleReader::note_followers_of(entt::entity leader) {
    followers_.each(leader, [&](world::Referrers::Key follower) {
        changed_.push_back(history_->info(static_cast<EntityIndex>(follower)).entity);
    });
}

void RuleReader::note_arrival(EntityIndex index) {
    note_followers_of(changed_.emplace_back(history_->info(index).entity));
}

void RuleReader::note_departure(EntityIndex index) {
    followers_.set(index, {});
    group_table_.set_leader(index, none);
    note_followers_of(history_->info(index).entity);
}

void RuleReader::read() {
    for (world::Shadow& shadow : shadows_) {
        shadow.take_changes(changed_);
    }
    rooms_shadow_.take_changes(changed_);
    if (const std::span<const ClientId> clients = scopes_->came_or_went(); !clients.empty()) {
        for (const auto [entity, owner] : owners_->each()) {
            if (std::ranges::binary_search(clients, owner.client)) {
                changed_.push_back(entity);
            }
        }
    }
    visited_.resize(history_->extent());
    for (const entt::entity entity : changed_) {
        if (const EntityIndex index = history_->index_of(entity);
            index != none &&
            std::exchange(visited_[index], history_->newest()) != history_->newest()) {
            visit(index);
        }
    }
    changed_.clear();
    group_table_.update();

    for (std::size_t count = std::min(orphan_checks, parents_->size()); count > 0; --count) {
        next_child_ = (next_child_ + 1) % parents_->size();
        check_orphan(parents_->data()[next_child_]);
    }
}

void RuleReader::visit(EntityIndex index) {
    const entt::entity entity = history_->info(index).entity;
    const Owner* owner = find_in(owners_, entity);
    const Group* group = find_in(groups_, entity);
    const Parent* parent = find_in(parents_, entity);
    const Rooms* rooms = find_in(rooms_, entity);
    const Importance* importance = find_in(importances_, entity);
    const VisibleRange* range = find_in(ranges_, entity);

    const std::array<entt::entity, 2> named{group != nullptr ? group->leader : entt::null,
                                            parent != nullptr ? parent->entity : entt::null};
    followers_.set(index, named);
    const EntityIndex group_leader = history_->index_of(named[0]);
    group_table_.set_leader(index, group_leader);
    const EntityIndex leader =
        group_leader != none && group_leader != index ? group_leader : history_->index_of(named[1]);

    const ClientId client = owner != nullptr ? owner->client : ClientId::none;
    interest::RuleBook& book = scopes_->interest().book();
    book.set_rules(index,
                   {scopes_->viewer_of(client), leader, always_->contains(entity),
                    owner_only_->contains(entity), leader != none && leader == group_leader});
    book.set_rooms(index, rooms != nullptr ? &rooms->ids : nullptr);
    book.set_range(index, range != nullptr ? std::optional{range->distance} : std::nullopt);
    history_->set_owner(index, client);

    const float weight = importance != nullptr ? importance->weight : 1;
    history_->set_importance(index, weight > 1.0F / 16 ? std::min(weight, 16.0F) : 1.0F / 16);
    if (parent != nullptr) {
        check_orphan(entity);
    }
}

void RuleReader::check_orphan(entt::entity entity) const {
    const Parent parent = parents_->get(entity);
    const auto& position = history_->catalog().position;
    if (position && parent.entity != entt::null && !entities_->registry().valid(parent.entity) &&
        history_->index_of(entity) != none &&
        scopes_->interest().book().rules(history_->index_of(entity)).leader == none &&
        !entities_->registry().any_of<OwnerOnly, AlwaysRelevant, Rooms>(entity) &&
        !entities_->column(history_->catalog().components[position->component]).has(entity)) {
        const schema::Archetype& archetype = entities_->archetype_of(entity);
        warnings_->once(this, &archetype, [&] {
            return archetype.name + " has outlived its Parent, and with no position of its own is "
                                    "now seen from anywhere; despawn it, or remove the Parent";
        });
    }
}

} // namespace entangle::server
