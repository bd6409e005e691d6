#include "schema/refinements.hpp"

#include "schema/compile_type.hpp"

namespace entangle::schema {
namespace {

/// Adds the node's refined leaves to `root`, each at its offset in the whole component.
void collect_fine(Node& root, const Node& node, std::size_t base, const std::string& path) {
    const std::size_t offset = base + node.offset;
    if (node.fine) {
        root.children.push_back({.kind = Node::Kind::scalar,
                                 .path = path,
                                 .offset = offset,
                                 .scalar = *node.fine,
                                 .options = node.options});
    } else if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            collect_fine(root, child, offset, path + child.path.substr(node.path.size()));
        }
    } else if (node.kind == Node::Kind::array) {
        for (std::size_t index = 0; index < node.count; ++index) {
            collect_fine(root, node.children[0], offset + index * node.stride,
                         path + "[" + std::to_string(index) + "]");
        }
    }
}

/// The component's refinement, with no id or index yet, if it needs one. Sets its `fine_leaves`.
Result<std::optional<Type>> compile_refinement(Type& type) {
    if (!type.behaviour.predicted || !has_fine(type.root)) {
        return std::optional<Type>{};
    }
    if (const auto parcel = std::ranges::find_if(type.parcels, has_fine);
        parcel != type.parcels.end()) {
        return at_field(parcel->path, "predicted_at() does not apply inside a vector, an optional "
                                      "or an array of over 16, nor inside a map or variant");
    }
    if (type.behaviour.singleton) {
        return at_field(type.name, "predicted_at() is for an owner, and a singleton has none");
    }
    Type fine{.category = type.category,
              .name = type.name + " (predicted)",
              .value = type.value,
              .storage = type.storage};
    fine.behaviour.predicted = true;
    fine.behaviour.audience = Audience::owner;
    fine.root.path = fine.name;
    collect_fine(fine.root, type.root, 0, fine.name);
    if (Result<> split = split_type(fine); !split) {
        return split.error();
    }
    type.fine_leaves = type.leaves;
    for (Leaf& leaf : type.fine_leaves) {
        for (const Leaf& finer : fine.leaves) {
            leaf.scalar =
                finer.scalar.offsets[0] == leaf.scalar.offsets[0] ? finer.scalar : leaf.scalar;
        }
    }
    return std::optional{std::move(fine)};
}

} // namespace

Result<> add_refinements(Catalog& catalog) {
    const auto declared = static_cast<std::uint32_t>(catalog.components.size());
    for (std::uint32_t index = 0; index < declared; ++index) {
        Result<std::optional<Type>> compiled = compile_refinement(catalog.components[index]);
        if (!compiled) {
            return compiled.error();
        }
        if (std::optional<Type>& fine = *compiled) {
            // The last ids are the library's, but a game may have taken some all the same.
            const Type& last = catalog.components.back();
            if (last.id == ~std::uint32_t{0}) {
                return invalid(last.name + " has an id that belongs to the library");
            }
            fine->id = std::max(last.id + 1, first_reserved_id + 0x8000);
            fine->index = last.index + 1;
            fine->refines = index;
            catalog.components[index].refinement = fine->index;
            catalog.components.push_back(*std::move(fine));
        }
    }
    return {};
}

} // namespace entangle::schema
