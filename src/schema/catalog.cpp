#include "schema/catalog.hpp"

namespace entangle::schema {

const Archetype* Catalog::find(ArchetypeId id) const {
    const auto found = std::ranges::find(archetypes, id, &Archetype::id);
    return found == archetypes.end() ? nullptr : &*found;
}

bool Catalog::has_prediction() const {
    return std::ranges::any_of(components,
                               [](const Type& type) { return type.behaviour.predicted; });
}

const Type* find(const std::vector<Type>& types, entt::id_type type) {
    const auto found = std::ranges::find(types, type, [](const Type& t) { return t.value->type; });
    return found == types.end() ? nullptr : &*found;
}

const Type* find_by_id(const std::vector<Type>& types, std::uint32_t id) {
    const auto found = std::ranges::lower_bound(types, id, {}, &Type::id);
    return found == types.end() || found->id != id || found->refines ? nullptr : &*found;
}

Error not_registered(std::string_view type_name, std::string_view what) {
    return {Cause::unknown_type,
            std::string{type_name} + " is not registered as " + std::string{what}};
}

} // namespace entangle::schema
