#pragma once

#include "base/access.hpp"
#include "wire/scalar.hpp"

#include <entangle/schema.hpp>

#include <deque>
#include <unordered_map>

namespace entangle::schema {

using detail::Audience;
using detail::Category;
using detail::Recipe;

/// A value's place in a struct, and its encoding.
struct Node {
    enum class Kind : std::uint8_t {
        scalar,
        reference,
        text,
        list,
        optional,
        array,
        group,
        custom
    };

    Kind kind = Kind::group;
    /// From the type down, such as "Position.value.x".
    std::string path;
    /// From the start of the enclosing value.
    std::size_t offset = 0;
    wire::Scalar scalar;
    /// An array's length, or the most bytes or elements that a bounded value holds.
    std::size_t count = 0;
    std::size_t stride = 0;
    const detail::ContainerAccess* container = nullptr;
    /// Of a custom value.
    std::uint32_t version = 0;
    std::shared_ptr<const detail::Serializer> serializer;
    const detail::ValueAccess* access = nullptr;
    /// A group's members, or the one element of a sequence.
    std::vector<Node> children;

    [[nodiscard]] bool has_references() const;
};

/// A fixed-size number of a type, with offsets from the start of the type.
struct Leaf {
    wire::Scalar scalar;
    std::uint32_t first_lane = 0;
    std::string path;
};

/// A component, message or input.
struct Type {
    Category category{};
    std::uint32_t id = 0;
    /// Its place among the types of its category, by id.
    std::uint32_t index = 0;
    std::string name;
    detail::Behaviour behaviour;
    Node root;

    /// A component's fields again, split in two: numbers, which are coded against baselines, and
    /// parcels (references and all of variable size), each of which is sent whole when it changes.
    std::vector<Leaf> leaves;
    std::vector<wire::LaneFormat> lanes;
    std::vector<Node> parcels;

    /// The offsets of an input's fields that one tick consumes.
    std::vector<std::size_t> presses;

    const detail::ValueAccess* value = nullptr;
    const detail::StorageAccess* storage = nullptr;
    detail::StorageGetter presented = nullptr;

    [[nodiscard]] bool is_sent_to(bool owner) const {
        return behaviour.audience != (owner ? Audience::others : Audience::owner);
    }

    /// The path of one of its parts without the type's name; empty for the whole.
    [[nodiscard]] std::string_view field_name(std::string_view path) const {
        return path.substr(std::min(name.size() + 1, path.size()));
    }

    /// Calls `on_misfit(leaf)` for each value that had to be clamped.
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
        for (const std::size_t offset : presses) {
            object[offset] = std::byte{0};
        }
    }

    void dequantise(const wire::Lane* row, void* object) const {
        for (const Leaf& leaf : leaves) {
            leaf.scalar.dequantise(row + leaf.first_lane, static_cast<std::byte*>(object));
        }
    }
};

/// A component of an archetype.
struct Listing {
    std::uint32_t component = 0;
    /// Sent when a client first gets it, and not as it changes.
    bool once = false;
    bool optional = false;
};

struct Archetype {
    ArchetypeId id;
    /// Its place in the catalog, where those that are sent come first.
    std::uint32_t index = 0;
    std::string name;
    bool local = false;
    ArchetypeSettings settings;
    /// By component index.
    std::vector<Listing> listings;
    /// The indices of the components that it says nothing about.
    std::vector<std::uint32_t> unlisted;
    std::vector<detail::RoleComponent> role_components;
    std::vector<Recipe> recipes;
};

/// Where a component holds the position that interest goes by.
struct PositionField {
    std::uint32_t component = 0;
    std::vector<wire::Scalar> axes;
};

/// A checked schema, in an order that does not depend on how it was registered.
struct Catalog {
    std::uint32_t tick_rate = 0;
    std::uint64_t hash = 0;
    std::vector<Type> components;
    std::vector<Type> messages;
    std::vector<Type> inputs;
    /// Components that are only rolled back.
    std::vector<Type> locals;
    /// The last of those that are sent stands for marked entities, and may have any component.
    std::vector<Archetype> archetypes;
    std::uint32_t sent_archetypes = 0;
    std::optional<PositionField> position;
    /// In a playback, the client is sent every component, whomever it was meant for.
    bool reveals_all = false;

    [[nodiscard]] const Archetype& marked() const { return archetypes[sent_archetypes - 1]; }
    [[nodiscard]] const Archetype* find(ArchetypeId id) const;
    [[nodiscard]] bool has_prediction() const;
};

/// The type in `types` with this EnTT hash, if any.
[[nodiscard]] const Type* find(const std::vector<Type>& types, entt::id_type type);

/// The error for a C++ type that was not registered as `what`.
[[nodiscard]] Error not_registered(std::string_view type_name, std::string_view what);

/// What a `SchemaBuilder` holds. Builders point into it, hence the deques.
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
