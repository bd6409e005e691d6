#pragma once

#include "wire/scalar.hpp"

#include <entangle/schema.hpp>

namespace entangle::schema {

/// A place in an encoded value, or a length of one.
struct Extent {
    std::size_t bits = 0;
    std::size_t refs = 0;

    bool operator==(const Extent&) const = default;
    Extent operator+(Extent other) const { return {bits + other.bits, refs + other.refs}; }
    Extent operator-(Extent other) const { return {bits - other.bits, refs - other.refs}; }
    Extent operator*(std::size_t times) const { return {bits * times, refs * times}; }
};

/// The options of a float or rotation that leave its bits alone, and so are not hashed or stored.
struct LocalOptions {
    double tolerance = 0;
    /// Of a value that wraps: where it starts, and after how much it starts again. Otherwise 0.
    double low = 0;
    double period = 0;
    bool is_discrete = false;
};

/// One value in a type's tree of fields: where it is in its struct, and how it is encoded.
struct Node {
    enum class Kind : std::uint8_t {
        scalar,
        reference,
        text,
        list,
        optional,
        array,
        group,
        custom,
        set,
        map,
        variant
    };

    Kind kind = Kind::group;
    /// The name from the type down, such as "Position.value.x".
    std::string path;
    /// Bytes from the start of the enclosing value.
    std::size_t offset = 0;
    wire::Scalar scalar;
    /// The scalar as `predicted_at` refines it.
    std::optional<wire::Scalar> fine;
    LocalOptions options;
    /// An array's length, a variant's number of alternatives, or the most bytes or elements that a
    /// bounded value holds.
    std::size_t count = 0;
    std::size_t stride = 0;
    const detail::ContainerAccess* container = nullptr;
    const detail::KeyedAccess* keyed = nullptr;
    /// These two describe a custom value, which the game's serializer encodes.
    std::uint32_t version = 0;
    std::shared_ptr<const detail::Serializer> serializer;
    /// Set for a struct that the game has registered.
    const detail::ValueAccess* access = nullptr;
    /// What a field was called in other patches.
    std::vector<std::string> former_names;
    /// For a struct that is a variant's alternative: its name, and then its former ones.
    std::vector<std::string> type_names;
    /// For a field that is of a type with a `version`. 0 takes any, as an upgrade's input does.
    std::uint32_t type_version = 1;
    /// In a schema from a server: the field's default as `put_value` writes it, unless that is
    /// zero.
    std::vector<std::byte> stored_default;
    /// A group's members, a variant's alternatives, or the one element of a sequence. A map's
    /// element is a group of its key and its value.
    std::vector<Node> children;

    // `measure` derives the rest.
    /// A bit for each `Kind` that is in the value, at any depth.
    std::uint32_t kinds = 0;
    /// The size on the wire, if that never varies.
    std::optional<Extent> fixed;
    /// The value holds a number that loses precision on the wire.
    bool rounds = false;
    /// The value holds a float or a rotation.
    bool has_reals = false;
    /// The size on the wire is fixed, and any bits of that size are a sound value.
    bool is_total = false;
    /// The bits on the wire are the value's first bytes, so they are simply copied.
    bool is_verbatim = false;

    void measure();

    template <std::same_as<Kind>... Kinds>
    [[nodiscard]] bool contains(Kinds... any) const {
        return (kinds & ((1U << static_cast<unsigned>(any)) | ...)) != 0;
    }
    [[nodiscard]] bool has_references() const { return contains(Kind::reference); }
    [[nodiscard]] bool has_rounded_numbers() const { return rounds; }
    [[nodiscard]] bool has_keys() const { return contains(Kind::set, Kind::map); }
    [[nodiscard]] bool may_have_entity_keys() const { return has_keys() && has_references(); }
    /// Whether some of the value may lie outside its own bytes.
    [[nodiscard]] bool owns_memory() const {
        return has_keys() || contains(Kind::text, Kind::list);
    }
    [[nodiscard]] bool has_collection() const {
        return owns_memory() || contains(Kind::array, Kind::custom);
    }

    [[nodiscard]] bool is_keyed() const { return kind == Kind::set || kind == Kind::map; }
    /// Whether the value is a run of its one child. All but an array start with their length.
    [[nodiscard]] bool is_sequence() const {
        return is_keyed() || kind == Kind::list || kind == Kind::optional || kind == Kind::array;
    }
    /// Whether the elements of an array or vector are verbatim, with no gaps between them.
    [[nodiscard]] bool has_verbatim_elements() const {
        return children[0].is_verbatim && children[0].offset == 0 &&
               children[0].fixed->bits == stride * 8;
    }
    /// A member's name, if this is a group.
    [[nodiscard]] std::string_view name_of(const Node& member) const {
        return std::string_view{member.path}.substr(path.size() + 1);
    }
    /// Of a map or set.
    [[nodiscard]] const Node& key() const {
        return kind == Kind::map ? children[0].children[0] : children[0];
    }
    /// Null for a set.
    [[nodiscard]] const Node* mapped() const {
        return kind == Kind::map ? &children[0].children[1] : nullptr;
    }

    /// Calls `visit(child, element)` for each child of each element that the value now has. Keys
    /// are left out, as they cannot be written to.
    void each_child(std::byte* enclosing, const auto& visit) const {
        std::byte* object = enclosing + offset;
        if (kind == Kind::map) {
            const auto entry = [&](const void* /*key*/, const void* value) {
                visit(*mapped(), static_cast<std::byte*>(const_cast<void*>(value)));
            };
            keyed->each(object, std::ref(entry));
            return;
        }
        std::size_t size = kind == Kind::array ? count : kind == Kind::set ? 0 : 1;
        if (container != nullptr) {
            size = container->size(object);
            object = static_cast<std::byte*>(container->resize(object, size));
        }
        if (kind == Kind::variant) {
            visit(children[size], object);
            return;
        }
        for (std::size_t index = 0; index < size; ++index) {
            for (const Node& child : children) {
                visit(child, object + index * stride);
            }
        }
    }
};

/// Whether the node can be the key of a map or set: values that differ must differ on the wire.
[[nodiscard]] bool is_key(const Node& node);

} // namespace entangle::schema
