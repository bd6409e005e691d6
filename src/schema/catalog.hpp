#pragma once

#include "base/access.hpp"
#include "schema/node.hpp"

#include <entangle/schema.hpp>

#include <glm/vec3.hpp>

#include <deque>

namespace entangle::schema {

using detail::Audience;
using detail::Category;
using detail::Recipe;
using detail::Twin;

/// A scalar that travels in a component's lanes. Its offsets count from the start of the component.
struct Leaf {
    wire::Scalar scalar;
    std::uint32_t first_lane = 0;
    LocalOptions options;
    std::string path;
};

/// A flag of an input that only one tick may act on.
struct Press {
    std::size_t offset = 0;
    std::vector<detail::Latch> latches;
};

/// The game's function for the values of an earlier version of a type.
struct Upgrade {
    std::uint32_t version = 0;
    /// The struct that the function reads.
    Node old;
    /// Empty in a schema that was read from a file.
    std::function<void(const void* old, void* value)> function;
};

/// A registered component, message or input.
struct Type {
    Category category{};
    std::uint32_t id = 0;
    /// The type's place among those of its category, in order of id.
    std::uint32_t index = 0;
    std::string name;
    detail::Behaviour behaviour;
    Node root;
    std::uint32_t version = 1;
    std::vector<Upgrade> upgrades;

    /// A component's fields again, split in two. Leaves fill lanes, which are coded against
    /// baselines. Parcels are references and values of variable size, which are coded apart.
    std::vector<Leaf> leaves;
    std::vector<wire::LaneFormat> lanes;
    std::vector<Node> parcels;

    /// A component with `predicted_at` fields has a *refinement*: a second, owner-only component
    /// over the same storage, whose leaves are just those fields, finely. These are each one's
    /// index in the other.
    std::optional<std::uint32_t> refinement;
    std::optional<std::uint32_t> refines;
    /// With a refinement: `leaves`, each as finely as the owner has it.
    std::vector<Leaf> fine_leaves;

    std::vector<Press> presses;
    /// Set on the component of a shared input, and on both sides of one that its owner writes.
    Twin twin = Twin::none;
    std::optional<detail::Attachment> attachment;
    /// With an attachment: the index of the component that it sets.
    std::uint32_t pose = 0;

    const detail::ValueAccess* value = nullptr;
    const detail::StorageAccess* storage = nullptr;
    const detail::StorageAccess* presented = nullptr;

    [[nodiscard]] bool is_sent_to(bool owner) const {
        return behaviour.audience != (owner ? Audience::others : Audience::owner);
    }

    [[nodiscard]] bool is_written_by_owner() const { return twin == Twin::written_by_owner; }
    /// For an object of a type that has an `attachment`.
    [[nodiscard]] entt::entity parent_in(const std::byte* object) const {
        return wire::load_unaligned<entt::entity>(object + attachment->parent_offset);
    }

    /// A field's path without the type's name in front. Empty for the type itself.
    [[nodiscard]] std::string_view field_name(std::string_view path) const {
        return path.substr(std::min(name.size() + 1, path.size()));
    }

    /// Writes the leaves to `row`, and calls `on_misfit(leaf)` for each that had to be clamped.
    template <typename OnMisfit>
    void quantise(const void* object, wire::Lane* row, const OnMisfit& on_misfit) const {
        for (const Leaf& leaf : leaves) {
            if (!leaf.scalar.quantise(static_cast<const std::byte*>(object), row + leaf.first_lane))
                [[unlikely]] {
                on_misfit(leaf);
            }
        }
    }

    void release_presses(std::byte* object) const {
        for (const Press& press : presses) {
            object[press.offset] = std::byte{0};
        }
    }

    void dequantise(const wire::Lane* row, void* object) const {
        for (const Leaf& leaf : leaves) {
            leaf.scalar.dequantise(row + leaf.first_lane, static_cast<std::byte*>(object));
        }
    }
};

/// How an archetype includes one component.
struct Listing {
    std::uint32_t component = 0;
    /// The component is sent when a client first gets it, and not when it changes.
    bool once = false;
    bool optional = false;
};

/// A kind of entity, and the components that such an entity may have.
struct Archetype {
    ArchetypeId id;
    /// The archetype's place in the catalog, where local archetypes come last.
    std::uint32_t index = 0;
    std::string name;
    bool local = false;
    ArchetypeSettings settings;
    /// Sorted by component index.
    std::vector<Listing> listings;
    /// The indices of the components that the archetype does not mention.
    std::vector<std::uint32_t> unlisted;
    std::vector<detail::RoleComponent> role_components;
    std::vector<Recipe> recipes;
    /// By rising distance.
    std::vector<detail::SendInterval> intervals;

    /// The interval between sends for an entity that is beyond this distance.
    [[nodiscard]] std::uint8_t interval_beyond(float distance) const {
        const auto next =
            std::ranges::upper_bound(intervals, distance, {}, &detail::SendInterval::beyond);
        return static_cast<std::uint8_t>(next == intervals.begin() ? 1 : std::prev(next)->sends);
    }
};

/// A chain of attached entities is followed this far, which also ends a circle.
inline constexpr int max_attachment_depth = 8;

/// The longest interval between an entity's sends.
inline constexpr std::uint32_t max_interval = 64;

/// Which component holds the position that interest uses, and where each axis is in it.
struct PositionField {
    std::uint32_t component = 0;
    std::vector<wire::Scalar> axes;

    [[nodiscard]] glm::vec3 read(const std::byte* object) const {
        const auto axis = [&](std::size_t index) {
            const wire::Scalar& scalar = axes[index];
            return static_cast<float>(scalar.blends() ? scalar.load_real(object)
                                                      : scalar.load_whole(object));
        };
        return {axis(0), axis(1), axes.size() > 2 ? axis(2) : 0};
    }
};

/// A checked schema, in an order that does not depend on the order of registration.
struct Catalog {
    std::uint32_t tick_rate = 0;
    std::uint64_t hash = 0;
    /// Like `hash`, but it also covers the names of the fields.
    std::uint64_t signature = 0;
    std::vector<Type> components;
    std::vector<Type> messages;
    std::vector<Type> inputs;
    /// Components that are rolled back but never sent.
    std::vector<Type> locals;
    /// Components that are saved but never sent.
    std::vector<Type> saved;
    /// The first `sent_archetypes` are sent. The last of those is `marked()`, which stands for
    /// entities with no archetype and may have any component.
    std::vector<Archetype> archetypes;
    std::uint32_t sent_archetypes = 0;
    std::optional<PositionField> position;
    /// Of all archetypes, rising and with none twice: the intervals above 1, and the distances
    /// above 0 at which they change.
    std::vector<std::uint8_t> intervals;
    std::vector<float> boundaries;
    /// The indices of the components that have an `attachment`.
    std::vector<std::uint32_t> attachments;
    /// The index of the `TimeScale` singleton, if the game allows one.
    std::optional<std::uint32_t> time_scale;

    [[nodiscard]] const Archetype& marked() const { return archetypes[sent_archetypes - 1]; }
    [[nodiscard]] const Archetype* find(ArchetypeId id) const;
    [[nodiscard]] bool has_prediction() const;
};

/// The type in `types` with this EnTT hash, if any.
[[nodiscard]] const Type* find(const std::vector<Type>& types, entt::id_type type);

/// The type with this id, if any. `types` must be one of a catalog's lists. A refinement is passed
/// over, since its id is not the game's.
[[nodiscard]] const Type* find_by_id(const std::vector<Type>& types, std::uint32_t id);

/// The error for a declaration that cannot be built.
[[nodiscard]] inline Error invalid(std::string why) {
    return {Cause::invalid_schema, std::move(why)};
}

/// The error for a C++ type that was not registered as `what`.
[[nodiscard]] Error not_registered(std::string_view type_name, std::string_view what);

/// A `SchemaBuilder`'s unchecked declarations. Builders point into them, hence the deques.
struct Draft {
    struct ArchetypeDeclaration {
        ArchetypeId id;
        std::string name;
        bool local = false;
        ArchetypeSettings settings;
        detail::ArchetypeContents contents;
    };

    std::uint32_t tick_rate = 60;
    std::deque<detail::TypeDeclaration> types;
    std::deque<ArchetypeDeclaration> archetypes;
    std::vector<std::pair<ArchetypeId, Recipe>> recipes;
};

} // namespace entangle::schema

namespace entangle::detail {

inline const schema::Catalog& catalog_of(const Schema& schema) {
    return Access::catalog(schema);
}

} // namespace entangle::detail
