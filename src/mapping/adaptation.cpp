#include "mapping/adaptation.hpp"

#include "mapping/rebind.hpp"
#include "schema/compile_type.hpp"
#include "schema/hash.hpp"
#include "schema/refinements.hpp"
#include "schema/stored/foreign_schema.hpp"

namespace entangle::mapping {
namespace {

using schema::Archetype;
using schema::Catalog;
using schema::Listing;

const Listing* find_listing(const Archetype& archetype, const Type* component) {
    const auto found =
        component == nullptr
            ? archetype.listings.end()
            : std::ranges::find(archetype.listings, component->index, &Listing::component);
    return found == archetype.listings.end() ? nullptr : &*found;
}

const Archetype* find_sent(const Catalog& catalog, ArchetypeId id) {
    const Archetype* found = catalog.find(id);
    return found != nullptr && !found->local ? found : nullptr;
}

bool is_unchanged(const FieldMapping& mapping) {
    return mapping.kind == FieldMapping::Kind::copy ||
           (mapping.from != nullptr && mapping.from->contains(Node::Kind::custom) &&
            std::ranges::all_of(mapping.children,
                                [&, place = 0U](const FieldMapping& child) mutable {
                                    return child.place == place++ && is_unchanged(child);
                                }));
}

} // namespace

Result<std::unique_ptr<Adaptation>> Adaptation::create(std::shared_ptr<const Catalog> server,
                                                       std::shared_ptr<const Catalog> own,
                                                       const Places& places) {
    if (server->hash != own->hash && !are_related(*server, *own)) {
        return Error{Cause::schema_mismatch, "the schema " + places.server +
                                                 " has no type in common with that " +
                                                 places.client};
    }
    if (const Result<> checked = schema::check_for_values(*server); !checked) {
        return Error{checked.error().cause,
                     "the schema " + places.server + " is refused: " + checked.error().message};
    }
    std::unique_ptr<Adaptation> made{new Adaptation{std::move(server), std::move(own), places}};
    return made;
}

Adaptation::Adaptation(std::shared_ptr<const Catalog> server, std::shared_ptr<const Catalog> own,
                       const Places& places)
    : server_{std::move(server)},
      own_{std::move(own)},
      inbound_{{on_the_wire, places.client, server_->hash == own_->hash}, losses_},
      // A client may never send a message, and a recording hears none.
      outbound_{{on_the_wire, places.server, server_->hash == own_->hash, LossList::Odds::possible},
                losses_} {
    const auto adapted = std::make_shared<Catalog>(*own_);
    adapted_ = adapted;
    adapted->tick_rate = server_->tick_rate;
    rebind_types(*adapted);
    map_types();
    for (Archetype& archetype : adapted->archetypes) {
        adapt_archetype(archetype, *adapted);
    }
    for (const Archetype& archetype : server_->archetypes) {
        map_archetype(archetype);
    }
    schema::set_hashes(*adapted);
}

/// Components and inputs keep their indices. The refinements become the server's.
void Adaptation::rebind_types(Catalog& adapted) const {
    LossList ignored;
    Mapping trial{{on_the_wire, {}, server_->hash == own_->hash}, ignored};
    std::erase_if(adapted.components, [](const Type& type) { return type.refines.has_value(); });
    for (const auto list : {&Catalog::components, &Catalog::inputs}) {
        for (Type& type : adapted.*list) {
            const Type& own = (*own_.*list)[type.index];
            const Type* theirs = find_by_id(*server_.*list, type.id);
            rebind(type, theirs != nullptr ? trial.map(*theirs, &own) : TypeMapping{});
        }
    }
    // If the server takes no such input, the component is the server's to write.
    for (Type& input : adapted.inputs) {
        if (input.is_written_by_owner() && find_by_id(server_->inputs, input.id) == nullptr) {
            input.twin = schema::Twin::none;
            adapted.components[find(adapted.components, input.value->type)->index].twin =
                input.twin;
        }
    }
    // With no id left for a refinement, the owner merely predicts less finely.
    static_cast<void>(schema::add_refinements(adapted));
}

void Adaptation::map_types() {
    for (const Type& theirs : server_->components) {
        components_.push_back(
            theirs.refines ? TypeMapping{}
                           : inbound_.map(theirs, find_by_id(adapted_->components, theirs.id)));
    }
    for (const Type& theirs : server_->messages) {
        arriving_.push_back(inbound_.map(theirs, find_by_id(own_->messages, theirs.id)));
    }
    for (const Type& own : own_->messages) {
        leaving_.push_back(map_leaving(own, server_->messages));
    }
    for (const Type& own : own_->inputs) {
        given_inputs_.push_back(map_leaving(own, server_->inputs));
        inputs_.push_back(map_leaving(adapted_->inputs[own.index], server_->inputs));
    }
}

/// A server runs no upgrade, and a client has none that leads back.
TypeMapping Adaptation::map_leaving(const Type& own, const std::vector<Type>& candidates) {
    const Type* theirs = find_by_id(candidates, own.id);
    return theirs != nullptr && theirs->version != own.version
               ? outbound_.drop(own, "has another version")
               : outbound_.map(own, theirs);
}

void Adaptation::count_losses(const Type& input, const void* object) {
    if (const TypeMapping& mapping = given_inputs_[input.index]; mapping.to == nullptr) {
        losses_.count(mapping.loss);
    } else if (!mapping.is_copy()) {
        encoder_.encode(mapping.from->root, object, given_, [](entt::entity) { return NetRef{}; });
        outbound_.convert(mapping, given_, converted_);
    }
}

/// A component that the server does not send becomes one that is sent once, with its default, or
/// else is not listed. Either way the game may do with it as it likes.
void Adaptation::adapt_archetype(Archetype& archetype, const Catalog& adapted) {
    const Archetype& own = own_->archetypes[archetype.index];
    for (std::size_t index = 0; index < own.recipes.size(); ++index) {
        // A recipe may have state.
        archetype.recipes[index] = std::cref(own.recipes[index]);
    }
    const Archetype* theirs = archetype.local ? nullptr : find_sent(*server_, archetype.id);
    archetype.listings.clear();
    archetype.unlisted.clear();
    for (Listing listing : own.listings) {
        if (own_->components[listing.component].refines) {
            continue;
        }
        const Type& type = adapted.components[listing.component];
        const Type* source = find_by_id(server_->components, type.id);
        const Listing* sent = theirs != nullptr ? find_listing(*theirs, source) : nullptr;
        const bool is_sent = sent != nullptr && components_[source->index].to != nullptr;
        if (theirs != nullptr && !is_sent && listing.optional) {
            continue;
        }
        listing.once |= theirs != nullptr && (!is_sent || sent->once);
        archetype.listings.push_back(listing);
        if (type.refinement && !listing.once) {
            archetype.listings.push_back({*type.refinement, false, listing.optional});
        }
    }
    std::ranges::sort(archetype.listings, {}, &Listing::component);
}

void Adaptation::map_archetype(const Archetype& theirs) {
    ArchetypeMapping& mapping = archetypes_.emplace_back();
    if (theirs.local) {
        return;
    }
    mapping.to = find_sent(*adapted_, theirs.id);
    if (mapping.to == nullptr) {
        mapping.losses.emplace_back(nullptr, inbound_.add_loss(theirs.name, "is not"));
        return;
    }
    if (mapping.to->settings.version != theirs.settings.version) {
        mapping.losses.emplace_back(
            nullptr,
            inbound_.add_loss(theirs.name, "is taken as it is, though it has another version"));
    }
    for (const Listing& listing : mapping.to->listings) {
        const Type& type = adapted_->components[listing.component];
        const Type& base = adapted_->components[type.refines.value_or(type.index)];
        const Type* source = find_by_id(server_->components, base.id);
        const TypeMapping* found =
            find_listing(theirs, source) != nullptr ? &components_[source->index] : nullptr;
        Source& added = mapping.sources.emplace_back();
        added.component = found != nullptr && found->to != nullptr ? found : nullptr;
        added.has_default = added.component == nullptr || (!type.refines && !listing.optional &&
                                                           find_listing(theirs, source)->optional);
        if (type.refines && added.component != nullptr) {
            added.fine_leaves = fine_sources(*found);
        }
    }
    for (const Listing& listing : theirs.listings) {
        const TypeMapping& component = components_[listing.component];
        const Listing* own = find_listing(*mapping.to, component.to);
        if (component.from != nullptr && (own == nullptr || (own->once && !listing.once))) {
            mapping.losses.emplace_back(
                component.from,
                component.to == nullptr
                    ? component.loss
                    : inbound_.add_loss(theirs.name + "'s " + component.from->name,
                                        own == nullptr ? "is not listed" : "is not updated"));
        }
    }
}

/// With one hash, only the order of the fields' names can differ.
bool Adaptation::is_idle() const {
    const auto are_unchanged = [](const std::vector<TypeMapping>& types) {
        return std::ranges::all_of(types, [](const TypeMapping& type) {
            return type.from == nullptr || is_unchanged(type.fields);
        });
    };
    return server_->hash == own_->hash && are_unchanged(components_) && are_unchanged(arriving_) &&
           are_unchanged(inputs_);
}

} // namespace entangle::mapping
