#include "schema/stored/foreign_schema.hpp"

#include "schema/compile_type.hpp"
#include "schema/hash.hpp"
#include "schema/value/value_checker.hpp"

#include <numbers>

namespace entangle::schema {
namespace {

using wire::Scalar;

/// Stands in for each of the game's types. No entity ever has one.
struct Absent {};

bool is_valid(const Scalar& scalar) {
    const bool real = scalar.bytes == 4 || scalar.bytes == 8;
    const bool plain_real = real && !scalar.bounded;
    constexpr std::int64_t max_low = std::int64_t{1} << 50;
    const bool has_steps = scalar.step >= std::numeric_limits<float>::min() / 2 &&
                           scalar.step <= 2.0 * std::numeric_limits<float>::max() &&
                           std::abs(scalar.step * scalar.steps_per_unit - 1) < 1e-9;
    switch (scalar.kind) {
    case Scalar::Kind::boolean:
        return scalar.bytes == 1 && !scalar.bounded;
    case Scalar::Kind::integer:
        return real || scalar.bytes == 1 || scalar.bytes == 2;
    case Scalar::Kind::exact:
        return plain_real;
    case Scalar::Kind::stepped:
        return real && has_steps && scalar.span >> 32U == 0 && scalar.low > -max_low &&
               scalar.low < max_low;
    case Scalar::Kind::angle:
        return plain_real && has_steps && scalar.bits >= 2 && scalar.bits <= 24 &&
               scalar.step == std::ldexp(2 * std::numbers::pi, -int{scalar.bits});
    case Scalar::Kind::rotation:
        return plain_real && scalar.bits >= 4 && scalar.bits <= 20;
    }
    return false;
}

bool is_valid(const Node& node) {
    const bool is_group = node.kind == Node::Kind::group;
    const bool is_variant = node.kind == Node::Kind::variant;
    const auto is_valid_child = [&](const Node& child) {
        return child.path.starts_with(is_group ? node.path + "." : node.path) && is_valid(child);
    };
    const auto is_entry = [](const Node& entry) {
        return entry.kind == Node::Kind::group && entry.children.size() == 2;
    };
    return node.kind <= Node::Kind::variant && std::in_range<std::uint32_t>(node.count) &&
           (node.kind != Node::Kind::scalar || is_valid(node.scalar)) &&
           (!node.fine || (node.fine->kind == node.scalar.kind && is_valid(*node.fine))) &&
           (node.kind != Node::Kind::optional || node.count == 1) &&
           (is_variant ? node.count > 0 && node.children.size() == node.count
                       : is_group || node.children.size() == (node.is_sequence() ? 1 : 0)) &&
           (node.kind != Node::Kind::map || is_entry(node.children[0])) &&
           (!node.is_keyed() || is_key(node.key())) &&
           std::ranges::all_of(node.children, is_valid_child);
}

/// Roughly the memory that the node needs once `split_type` has unrolled its short arrays.
double split_bytes(const Node& node) {
    double inside = 0;
    for (const Node& child : node.children) {
        inside += split_bytes(child);
    }
    const bool repeats = node.kind == Node::Kind::array && !is_parcel(node);
    return static_cast<double>(sizeof node + node.path.size()) +
           inside * static_cast<double>(repeats ? node.count : 1);
}

template <typename List, typename Key>
bool is_rising(const List& list, Key key) {
    return std::ranges::adjacent_find(list, std::greater_equal{}, key) == list.end();
}

bool has_sound_defaults(const Node& node) {
    wire::BitReader in{node.stored_default};
    if (!node.stored_default.empty()) {
        ValueChecker{}.check(node, in);
    }
    return in.finished() && std::ranges::all_of(node.children, has_sound_defaults);
}

/// `room` is the memory left.
bool complete_root(Type& type, double& room) {
    room -= split_bytes(type.root);
    return room >= 0 && is_valid(type.root) &&
           (type.root.kind == Node::Kind::group || type.root.kind == Node::Kind::custom) &&
           split_type(type);
}

bool complete_types(std::vector<Type>& types, Category category, double& room) {
    for (std::uint32_t index = 0; Type & type : types) {
        type.category = category;
        type.index = index++;
        type.name = type.root.path;
        type.value = &detail::value_access<Absent>;
        type.storage = &detail::storage_access<Absent>;
        if (type.behaviour.audience > Audience::owner || !complete_root(type, room) ||
            (type.refines && category != Category::component)) {
            return false;
        }
        for (Upgrade& upgrade : type.upgrades) {
            Type old{.root = std::move(upgrade.old)};
            if (!complete_root(old, room)) {
                return false;
            }
            upgrade.old = std::move(old.root);
        }
    }
    return is_rising(types, &Type::id);
}

/// Refinements come last, each with a component of its own.
bool link_refinements(std::vector<Type>& components) {
    for (const Type& fine : components) {
        if (!fine.refines) {
            continue;
        }
        if (*fine.refines >= fine.index || !fine.parcels.empty()) {
            return false;
        }
        Type& base = components[*fine.refines];
        if (base.refines || std::exchange(base.refinement, fine.index)) {
            return false;
        }
    }
    return std::ranges::is_partitioned(components, [](const Type& type) { return !type.refines; });
}

bool complete_archetypes(Catalog& catalog) {
    for (std::uint32_t index = 0; Archetype & archetype : catalog.archetypes) {
        archetype.index = index++;
        catalog.sent_archetypes += archetype.local ? 0 : 1;
        const std::vector<Listing>& listings = archetype.listings;
        if (!is_rising(listings, &Listing::component) ||
            (!listings.empty() && listings.back().component >= catalog.components.size())) {
            return false;
        }
    }
    return is_rising(catalog.archetypes,
                     [](const Archetype& each) { return std::pair{each.local, each.id.value}; }) &&
           catalog.sent_archetypes > 0 && catalog.marked().id == no_archetype;
}

/// Reading a value may visit so many nodes for each of its bits, and so many more.
constexpr double nodes_per_bit = 32;
constexpr double free_nodes = 128;

/// The most nodes that a reader can visit beyond those that the value's bits pay for.
double unpaid_nodes(const Node& node) {
    double inside = node.kind == Node::Kind::variant ? -nodes_per_bit : 0;
    for (const Node& child : node.children) {
        const double unpaid = unpaid_nodes(child);
        inside = node.kind == Node::Kind::variant ? std::max(inside, unpaid) : inside + unpaid;
    }
    const auto count = static_cast<double>(node.count);
    switch (node.kind) {
    case Node::Kind::scalar:
    case Node::Kind::reference:
        return 1 - nodes_per_bit;
    case Node::Kind::group:
        return 1 + inside;
    case Node::Kind::variant:
        return 1 + inside - nodes_per_bit * wire::bits_for(node.count - 1);
    default:
        // Elements that take no bits at all are passed over at once.
        if (node.is_sequence() && node.children[0].is_total && node.children[0].fixed == Extent{}) {
            inside = 0;
        }
        return node.kind == Node::Kind::array
                   ? 1 + count * inside
                   : 1 + count * std::max(inside, 0.0) - nodes_per_bit * wire::bits_for(node.count);
    }
}

} // namespace

bool complete(Catalog& catalog, std::size_t max_bytes) {
    auto room = static_cast<double>(max_bytes);
    if (catalog.tick_rate < 1 || catalog.tick_rate > 1000 ||
        !complete_types(catalog.components, Category::component, room) ||
        !complete_types(catalog.messages, Category::message, room) ||
        !complete_types(catalog.inputs, Category::input, room) ||
        !complete_types(catalog.saved, Category::saved, room) ||
        !link_refinements(catalog.components) || !complete_archetypes(catalog)) {
        return false;
    }
    set_hashes(catalog);
    return true;
}

Result<> check_for_values(const Catalog& catalog) {
    constexpr std::size_t max_components = 4096;
    if (catalog.components.size() + catalog.saved.size() > max_components) {
        return Error{Cause::limit_exceeded, "it has more than the limit of 4,096 components"};
    }
    for (const auto* types :
         {&catalog.components, &catalog.messages, &catalog.inputs, &catalog.saved}) {
        for (const Type& type : *types) {
            if (unpaid_nodes(type.root) > free_nodes) {
                return Error{Cause::limit_exceeded,
                             "a type has more than the limit of 128 members that take no bits"};
            }
            if (!has_sound_defaults(type.root)) {
                return Error{Cause::bad_data, "a default does not fit its field"};
            }
        }
    }
    return {};
}

} // namespace entangle::schema
