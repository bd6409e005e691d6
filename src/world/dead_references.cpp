#include "world/dead_references.hpp"

namespace entangle::world {
namespace {

void clear_dead(const entt::registry& registry, const schema::Node& node, std::byte* enclosing) {
    std::byte* object = enclosing + node.offset;
    if (node.kind == schema::Node::Kind::reference) {
        entt::entity& named = *reinterpret_cast<entt::entity*>(object);
        if (!registry.valid(named) || registry.all_of<Dismissed>(named)) {
            named = entt::null;
        }
        return;
    }
    if (!node.has_references()) {
        return;
    }
    std::size_t size = node.kind == schema::Node::Kind::array ? node.count : 1;
    if (node.container != nullptr) {
        size = node.container->size(object);
        object = static_cast<std::byte*>(node.container->resize(object, size));
    }
    for (std::size_t index = 0; index < size; ++index) {
        for (const schema::Node& child : node.children) {
            clear_dead(registry, child, object + index * node.stride);
        }
    }
}

} // namespace

void clear_dead_references(const Population& population, entt::entity entity) {
    for (const schema::Listing& listing : population.archetype_of(entity).listings) {
        const schema::Type& type = population.catalog().components[listing.component];
        if (std::byte* object =
                type.parcels.empty() ? nullptr : population.column(type).find(entity)) {
            for (const schema::Node& parcel : type.parcels) {
                clear_dead(population.registry(), parcel, object);
            }
        }
    }
}

} // namespace entangle::world
