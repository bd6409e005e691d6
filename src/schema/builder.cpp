// Turns the declarations of a `SchemaBuilder` into a `Catalog`, or says what is wrong with them.

#include "schema/compile_type.hpp"
#include "schema/hash.hpp"
#include "schema/refinements.hpp"
#include "schema/time_scale.hpp"
#include "schema/twins.hpp"

#include <map>

namespace entangle::schema {
namespace {

/// The category whose ids a type shares.
Category ids_of(Category category) {
    return category == Category::saved ? Category::component : category;
}

/// Checks that the type clashes with no earlier one, and that its options fit together.
Result<> check_declaration(const detail::TypeDeclaration& type, const Draft& draft) {
    const bool numbered = type.category != Category::structure && type.category != Category::local;
    for (const detail::TypeDeclaration& other : draft.types) {
        if (&other == &type) {
            break;
        }
        if (numbered && ids_of(other.category) == ids_of(type.category) && other.id == type.id) {
            return invalid(other.name + " and " + type.name + " have the same id, " +
                           std::to_string(type.id));
        }
        // A client may roll back what a server saves.
        const bool share_storage = other.storage != nullptr && type.storage != nullptr &&
                                   std::minmax({other.category, type.category}) !=
                                       std::pair{Category::local, Category::saved};
        if (other.value->type == type.value->type &&
            (other.category == type.category || (share_storage && !are_twins(other, type)))) {
            return invalid(other.name + " and " + type.name + " register the same C++ type");
        }
    }
    const detail::Behaviour& behaviour = type.behaviour;
    if (behaviour.predicted && behaviour.audience == Audience::others) {
        return invalid(type.name + " is predicted by its owner, who is not sent it");
    }
    if (behaviour.singleton && behaviour.audience != Audience::everyone) {
        return invalid(type.name + " is a singleton, which has no owner");
    }
    if (type.category != Category::local && !type.value->empty && type.fields.empty() &&
        !type.serializer) {
        return invalid(type.name +
                       " has members, and no field() sends any; a tag is an empty struct");
    }
    return {};
}

Result<> add_types(Catalog& catalog, const Draft& draft) {
    const std::map<Category, std::vector<Type>*> lists{{Category::component, &catalog.components},
                                                       {Category::message, &catalog.messages},
                                                       {Category::input, &catalog.inputs},
                                                       {Category::local, &catalog.locals},
                                                       {Category::saved, &catalog.saved}};
    for (const detail::TypeDeclaration& declaration : draft.types) {
        if (Result<> checked = check_declaration(declaration, draft); !checked) {
            return checked;
        }
        Result<Type> type = compile_type(declaration, draft);
        if (!type) {
            return type.error();
        }
        if (declaration.category != Category::structure) {
            lists.at(declaration.category)->push_back(*std::move(type));
        }
    }
    for (const auto& [category, types] : lists) {
        std::ranges::sort(*types, {}, [](const Type& t) { return std::tie(t.id, t.name); });
        for (std::uint32_t index = 0; Type & type : *types) {
            type.index = index++;
        }
    }
    return {};
}

Result<> refine_components(Catalog& catalog, const Draft& /*draft*/) {
    return add_refinements(catalog);
}

Result<> set_position(Catalog& catalog, const Type& type, const Node& field) {
    if (catalog.position) {
        return invalid(field.path + " is a second position; a schema has one");
    }
    PositionField position{.component = type.index};
    for (const Node& axis : field.children) {
        if (axis.kind == Node::Kind::scalar && axis.scalar.kind != wire::Scalar::Kind::rotation) {
            position.axes.push_back(axis.scalar);
            position.axes.back().offsets[0] =
                static_cast<std::uint32_t>(field.offset + axis.offset);
        }
    }
    const std::size_t axes = position.axes.size();
    if (field.kind != Node::Kind::group || axes != field.children.size() || axes < 2 || axes > 3) {
        return invalid(field.path + ": a position is a vector of two or three numbers");
    }
    catalog.position = std::move(position);
    return {};
}

Result<> find_position(Catalog& catalog, const Draft& draft) {
    for (const detail::TypeDeclaration& declaration : draft.types) {
        for (std::size_t index = 0; index < declaration.fields.size(); ++index) {
            if (declaration.fields[index].is_position) {
                const Type& type = *find(catalog.components, declaration.value->type);
                if (Result<> set = set_position(catalog, type, type.root.children[index]); !set) {
                    return set;
                }
            }
        }
    }
    return {};
}

Result<> find_attachments(Catalog& catalog, const Draft& /*draft*/) {
    for (Type& type : catalog.components) {
        if (!type.attachment) {
            continue;
        }
        const Type* pose = find(catalog.components, type.attachment->pose->type);
        if (pose == nullptr || pose == &type || !pose->behaviour.interpolated ||
            !type.behaviour.interpolated) {
            return invalid(type.name + ": attaches() needs this component and another, " +
                           std::string{type.attachment->pose->type_name} +
                           ", to be interpolated()");
        }
        if (std::ranges::none_of(type.parcels, [&](const Node& parcel) {
                return parcel.kind == Node::Kind::reference &&
                       parcel.offset == type.attachment->parent_offset;
            })) {
            return invalid(type.name + ": attaches() takes a member that is a field()");
        }
        type.pose = pose->index;
        catalog.attachments.push_back(type.index);
    }
    return {};
}

Result<> find_time_scale(Catalog& catalog, const Draft& /*draft*/) {
    if (const Type* type = find(catalog.components, entt::type_hash<TimeScale>::value())) {
        catalog.time_scale = type->index;
    }
    return {};
}

Result<Archetype> compile_archetype(const Draft::ArchetypeDeclaration& declaration,
                                    const Catalog& catalog) {
    Archetype archetype{.id = declaration.id,
                        .name = declaration.name,
                        .local = declaration.local,
                        .settings = declaration.settings,
                        .role_components = declaration.contents.role_components,
                        .intervals = declaration.contents.intervals};
    const float within = archetype.settings.predicted_within;
    if (const bool is_sound = within == 0 || (within > 0 && catalog.position); !is_sound) {
        return invalid(declaration.name + ": predicted_within takes a positive distance, and needs "
                                          "a component with an interest_position()");
    }
    if (const bool is_speed = archetype.settings.max_correction_speed >= 0; !is_speed) {
        return invalid(declaration.name + ": max_correction_speed takes a number from 0 up");
    }
    archetype.settings.predictable |= within > 0;
    const auto lists = [&](const Type& type) {
        return std::ranges::count(archetype.listings, type.index, &Listing::component) > 0;
    };
    for (const detail::Listing& listing : declaration.contents.components) {
        const Type* type = find(catalog.components, listing.component->type);
        if (type == nullptr) {
            return invalid(declaration.name + ": " +
                           not_registered(listing.component->type_name, "a component").message);
        }
        if (lists(*type) || type->behaviour.singleton) {
            return invalid(declaration.name + " lists " + type->name +
                           (lists(*type) ? " twice" : ", which is a singleton"));
        }
        if (type->twin != Twin::none && (archetype.settings.signals_only || !listing.updated)) {
            return invalid(
                declaration.name + " lists " + type->name +
                ", which changes by input, so neither at_spawn nor signals_only will do");
        }
        archetype.listings.push_back(
            {type->index, !listing.updated || type->behaviour.once, listing.optional});
        if (type->refinement && !archetype.listings.back().once) {
            archetype.listings.push_back({*type->refinement, false, listing.optional});
        }
    }
    if (within > 0 && std::ranges::none_of(archetype.listings, [&](const Listing& listing) {
            return catalog.components[listing.component].behaviour.predicted && !listing.once;
        })) {
        return invalid(declaration.name + ": predicted_within needs a predicted() component");
    }
    // Any entity may have a `Parent`, whether or not its archetype says so.
    if (const Type& parent = *find(catalog.components, entt::type_hash<Parent>::value());
        !lists(parent)) {
        archetype.listings.push_back({.component = parent.index, .optional = true});
    }
    std::ranges::sort(archetype.listings, {}, &Listing::component);
    for (const Type& type : catalog.components) {
        if (!lists(type) && !type.refines && type.twin != Twin::shared_input &&
            std::ranges::count(declaration.contents.kept_local, type.value->type) == 0 &&
            std::ranges::count(archetype.role_components, type.value->type,
                               &detail::RoleComponent::type) == 0) {
            archetype.unlisted.push_back(type.index);
        }
    }
    return archetype;
}

Result<> add_archetypes(Catalog& catalog, const Draft& draft) {
    Archetype& marked =
        catalog.archetypes.emplace_back(Archetype{.id = no_archetype, .name = "marked"});
    for (const Type& type : catalog.components) {
        if (!type.refines || !catalog.components[*type.refines].behaviour.once) {
            marked.listings.push_back({type.index, type.behaviour.once, true});
        }
    }
    for (const Draft::ArchetypeDeclaration& declaration : draft.archetypes) {
        if (const Archetype* other = catalog.find(declaration.id)) {
            return invalid(other->name + " and " + declaration.name + " have the same id, " +
                           std::to_string(declaration.id.value));
        }
        Result<Archetype> archetype = compile_archetype(declaration, catalog);
        if (!archetype) {
            return archetype.error();
        }
        catalog.archetypes.push_back(*std::move(archetype));
    }
    // `no_archetype` is the highest id, so the marked archetype ends up last of the sent ones.
    std::ranges::sort(catalog.archetypes, {},
                      [](const Archetype& a) { return std::pair{a.local, a.id.value}; });
    for (std::uint32_t index = 0; Archetype & archetype : catalog.archetypes) {
        archetype.index = index++;
        catalog.sent_archetypes += archetype.local ? 0 : 1;
    }
    for (const auto& [id, recipe] : draft.recipes) {
        const Archetype* archetype = catalog.find(id);
        if (archetype == nullptr || !recipe) {
            return invalid("the recipe for archetype " + std::to_string(id.value) +
                           (recipe ? " has no such archetype" : " is empty"));
        }
        catalog.archetypes[archetype->index].recipes.push_back(recipe);
    }
    return {};
}

Result<> add_intervals(Catalog& catalog, const Draft& /*draft*/) {
    std::set<std::uint8_t> intervals;
    std::set<float> boundaries;
    for (Archetype& archetype : catalog.archetypes) {
        std::set<float> own;
        for (const auto [sends, beyond] : archetype.intervals) {
            const bool is_distance = beyond >= 0 && beyond < 1e15F;
            if (sends < 1 || sends > max_interval || !is_distance || !own.insert(beyond).second) {
                return invalid(archetype.name + ": send_interval() takes 1 to 64 sends, once for "
                                                "each distance from 0 on");
            }
            if (beyond > 0 && !catalog.position) {
                return invalid(archetype.name + ": a send_interval() by distance needs a component "
                                                "with an interest_position()");
            }
            intervals.insert(static_cast<std::uint8_t>(sends));
        }
        boundaries.merge(own);
        std::ranges::sort(archetype.intervals, {}, &detail::SendInterval::beyond);
    }
    catalog.intervals.assign(intervals.upper_bound(1), intervals.end());
    catalog.boundaries.assign(boundaries.upper_bound(0), boundaries.end());
    return {};
}

} // namespace
} // namespace entangle::schema

namespace entangle {

std::uint64_t Schema::hash() const {
    return catalog_->hash;
}

std::uint32_t Schema::tick_rate() const {
    return catalog_->tick_rate;
}

SchemaBuilder::SchemaBuilder() : draft_{std::make_unique<schema::Draft>()} {
    component<Parent>(first_reserved_id, "Parent").field("entity", &Parent::entity);
    // It is drawn on the timeline without being `interpolated`, which would change every hash.
    draft_->types.back().presented = &detail::storage_access<Presented<Parent>>;
}

SchemaBuilder::SchemaBuilder(SchemaBuilder&&) noexcept = default;
SchemaBuilder& SchemaBuilder::operator=(SchemaBuilder&&) noexcept = default;
SchemaBuilder::~SchemaBuilder() = default;

void SchemaBuilder::tick_rate(std::uint32_t hertz) {
    draft_->tick_rate = hertz;
}

void SchemaBuilder::allow_time_scale() {
    using schema::TimeScale;
    const auto is_it = [](const detail::TypeDeclaration& type) {
        return type.value->type == entt::type_hash<TimeScale>::value();
    };
    if (std::ranges::any_of(draft_->types, is_it)) {
        return;
    }
    structure<TimeScale::Change>("TimeScale::Change")
        .field("tick", &TimeScale::Change::tick)
        .field("thousandths", &TimeScale::Change::thousandths, range(0, TimeScale::full_speed));
    singleton<TimeScale>(TimeScale::id, "TimeScale")
        .field("changes", &TimeScale::changes, max_size(TimeScale::max_changes))
        .field("countdown", &TimeScale::countdown);
}

ArchetypeBuilder SchemaBuilder::archetype(ArchetypeId id, std::string name,
                                          ArchetypeSettings settings) {
    draft_->archetypes.push_back({.id = id, .name = std::move(name), .settings = settings});
    return ArchetypeBuilder{draft_->archetypes.back().contents};
}

ArchetypeBuilder SchemaBuilder::local_archetype(ArchetypeId id, std::string name,
                                                ArchetypeSettings settings) {
    const ArchetypeBuilder builder = archetype(id, std::move(name), settings);
    draft_->archetypes.back().local = true;
    return builder;
}

void SchemaBuilder::add_recipe(ArchetypeId id, detail::Recipe recipe) {
    draft_->recipes.emplace_back(id, std::move(recipe));
}

detail::TypeDeclaration& SchemaBuilder::declare(detail::Category category, std::uint32_t id,
                                                std::string name, const detail::ValueAccess& value,
                                                const detail::StorageAccess* storage) {
    draft_->types.push_back({category, id, std::move(name), &value, storage});
    return draft_->types.back();
}

Result<Schema> SchemaBuilder::build() const {
    if (draft_->tick_rate < 1 || draft_->tick_rate > 1000) {
        return schema::invalid("the tick rate must be from 1 to 1000");
    }
    schema::Draft draft = *draft_;
    if (Result<> completed = schema::complete_twins(draft); !completed) {
        return completed.error();
    }
    auto catalog = std::make_shared<schema::Catalog>();
    catalog->tick_rate = draft_->tick_rate;
    for (const auto step : {schema::add_types, schema::refine_components, schema::find_position,
                            schema::find_attachments, schema::find_time_scale,
                            schema::add_archetypes, schema::add_intervals}) {
        if (Result<> done = step(*catalog, draft); !done) {
            return done.error();
        }
    }
    schema::set_hashes(*catalog);
    return detail::Access::make<Schema>(std::move(catalog));
}

} // namespace entangle
