#include "mapping/rebind.hpp"

#include "schema/compile_type.hpp"

namespace entangle::mapping {
namespace {

void drop_fine(Node& node) {
    node.fine.reset();
    std::ranges::for_each(node.children, drop_fine);
}

/// `is_refined` holds while the node is in lanes on both sides, of a type that is predicted.
void rebind_node(Node& node, const FieldMapping& mapping, bool is_refined) {
    const Node& theirs = *mapping.from;
    is_refined = is_refined && theirs.kind == node.kind && theirs.count == node.count &&
                 !schema::is_parcel(node);
    if (mapping.kind == FieldMapping::Kind::unwrap) {
        rebind_node(node, mapping.children[0], false);
    } else if (node.kind == Node::Kind::scalar) {
        const wire::Scalar own =
            std::exchange(node.scalar, rounded_like(node.scalar, theirs.scalar));
        if (is_refined && theirs.fine && own.blends()) {
            const wire::Scalar fine = rounded_like(own, *theirs.fine);
            node.fine = fine.kind == theirs.fine->kind ? std::optional{fine} : std::nullopt;
        }
    } else if (node.kind == Node::Kind::group) {
        std::vector<Node> kept;
        for (std::size_t place = 0; place < node.children.size(); ++place) {
            if (mapping.children[place].from != nullptr) {
                rebind_node(kept.emplace_back(std::move(node.children[place])),
                            mapping.children[place], is_refined);
            }
        }
        node.children = std::move(kept);
    } else if (node.kind == Node::Kind::map) {
        // Keys stay whole, or two might become one.
        rebind_node(node.children[0].children[1], mapping.children[0].children[1], false);
    } else if (node.kind != Node::Kind::set) {
        for (const FieldMapping& child : mapping.children) {
            if (child.to != nullptr) {
                rebind_node(node.children[child.place], child, is_refined);
            }
        }
    }
}

std::uint32_t count_fine(const Node& node) {
    std::uint32_t count = node.fine ? 1 : 0;
    for (const Node& child : node.children) {
        count += schema::is_parcel(node) ? 0 : count_fine(child);
    }
    return node.kind == Node::Kind::array ? count * static_cast<std::uint32_t>(node.count) : count;
}

/// `first` is the number of the server's refined leaves that come before the mapping's source.
void add_fine_sources(const FieldMapping& mapping, std::uint32_t first,
                      std::vector<std::uint32_t>& sources) {
    if (mapping.from == nullptr || count_fine(*mapping.to) == 0) {
        return;
    }
    const std::vector<Node>& members = mapping.from->children;
    if (mapping.to->fine) {
        sources.push_back(first);
    } else if (mapping.to->kind == Node::Kind::array) {
        for (std::size_t index = 0; index < mapping.to->count; ++index) {
            add_fine_sources(mapping.children[0], first, sources);
            first += count_fine(members[0]);
        }
    } else {
        for (const FieldMapping& child : mapping.children) {
            std::uint32_t before = first;
            for (const Node& member : std::span{members}.first(child.place)) {
                before += count_fine(member);
            }
            add_fine_sources(child, before, sources);
        }
    }
}

} // namespace

void rebind(Type& own, const TypeMapping& mapping) {
    drop_fine(own.root);
    own.refinement.reset();
    own.fine_leaves.clear();
    if (mapping.to == nullptr) {
        return;
    }
    const Type& theirs = *mapping.from;
    own.behaviour.audience = theirs.behaviour.audience;
    own.behaviour.predicted &= theirs.behaviour.predicted;
    if (mapping.upgrading) {
        return;
    }
    const Type before = own;
    rebind_node(own.root, mapping.fields,
                theirs.refinement && own.behaviour.predicted && !own.behaviour.singleton);
    own.leaves.clear();
    own.lanes.clear();
    own.parcels.clear();
    // The server's precision may take a large value past the limit of its size.
    if (!schema::split_type(own)) {
        own = before;
    }
}

std::vector<std::uint32_t> fine_sources(const TypeMapping& mapping) {
    std::vector<std::uint32_t> sources;
    add_fine_sources(mapping.fields, 0, sources);
    return sources;
}

} // namespace entangle::mapping
