#include "addons/inspector/entity_reader.hpp"

namespace entangle::inspector {
namespace {

constexpr std::size_t max_name_bytes = 256;
/// A larger value is shown only by its size.
constexpr std::size_t max_shown_bytes = 1024;

std::string_view note_for(const schema::Type& type, const schema::Archetype& archetype) {
    const auto listing =
        std::ranges::find(archetype.listings, type.index, &schema::Listing::component);
    if (listing == archetype.listings.end()) {
        return "never sent: not in its archetype";
    }
    if (type.behaviour.audience != schema::Audience::everyone) {
        return type.behaviour.audience == schema::Audience::owner ? "owner only" : "all but owner";
    }
    return listing->once ? "sent once" : "";
}

} // namespace

EntityReader::EntityReader(const world::EntityTable& entities) : entities_{entities} {
    for (const schema::Type& type : entities.catalog().components) {
        for (const schema::Node& parcel : type.parcels) {
            if (parcel.kind == schema::Node::Kind::text && parcel.count <= max_name_bytes) {
                names_.emplace_back(&type, &parcel);
            }
        }
    }
}

std::optional<glm::vec3> EntityReader::position(entt::entity entity) const {
    const schema::Catalog& catalog = entities_.catalog();
    const std::byte* object =
        catalog.position
            ? entities_.column(catalog.components[catalog.position->component]).find(entity)
            : nullptr;
    return object != nullptr ? std::optional{catalog.position->read(object)} : std::nullopt;
}

std::string EntityReader::label(entt::entity entity) {
    for (const auto& [type, node] : names_) {
        if (const std::byte* object = entities_.column(*type).find(entity)) {
            const std::string quoted = text_of(*node, object);
            return quoted.substr(1, quoted.size() - 2);
        }
    }
    return {};
}

const schema::Archetype* EntityReader::archetype(entt::entity entity) const {
    const auto* identity = std::as_const(entities_.registry()).try_get<Identity>(entity);
    return identity != nullptr ? entities_.catalog().find(identity->archetype) : nullptr;
}

Caption EntityReader::caption(entt::entity entity) {
    const schema::Archetype* kind = archetype(entity);
    Caption caption{entity, entities_.shared_ref(entity).id, {}, label(entity)};
    if (kind != nullptr) {
        caption.archetype = kind->name;
    }
    // A singleton's entity has no archetype of its own, so it goes by its component's name.
    if (kind == &entities_.catalog().marked()) {
        for (const schema::Type& type : entities_.catalog().components) {
            if (type.behaviour.singleton && entities_.column(type).has(entity)) {
                caption.archetype = type.name;
            }
        }
    }
    return caption;
}

std::string EntityReader::text_of(const schema::Node& node, const std::byte* object) {
    codec_.encode(node, object, value_,
                  [&](entt::entity entity) { return entities_.shared_ref(entity); });
    const std::size_t bytes = value_.bits.bytes().size() + value_.refs.size() * sizeof(NetId);
    return bytes > max_shown_bytes ? std::to_string(bytes) + " bytes"
                                   : schema::to_text(node, value_);
}

std::vector<ComponentValues> EntityReader::values(entt::entity entity) {
    const schema::Archetype* kind = archetype(entity);
    std::vector<ComponentValues> components;
    for (const schema::Type& type : entities_.catalog().components) {
        if (!entities_.column(type).has(entity)) {
            continue;
        }
        const std::byte* object = entities_.column(type).find(entity);
        ComponentValues values{type.name,
                               kind != nullptr && !kind->local ? note_for(type, *kind) : ""};
        std::vector<wire::Lane> row(type.lanes.size());
        type.quantise(object, row.data(), [](const schema::Leaf&) {});
        for (const schema::Leaf& leaf : type.leaves) {
            values.fields.emplace_back(type.field_name(leaf.path),
                                       leaf.scalar.to_text(&row[leaf.first_lane]));
        }
        for (const schema::Node& parcel : type.parcels) {
            values.fields.emplace_back(type.field_name(parcel.path), text_of(parcel, object));
        }
        components.push_back(std::move(values));
    }
    return components;
}

} // namespace entangle::inspector
