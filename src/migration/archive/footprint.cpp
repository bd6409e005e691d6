#include "migration/archive/footprint.hpp"

namespace entangle::migration {
namespace {

using schema::Node;

/// For a number, a string or a container, and for the links of a map's entry.
constexpr double small_object = 32;

/// A map's entry has no stride to go by.
double object_bytes(const Node& node) {
    if (node.access != nullptr) {
        return static_cast<double>(node.access->size);
    }
    if (node.kind == Node::Kind::array) {
        return static_cast<double>(node.count) * static_cast<double>(node.stride);
    }
    double bytes = small_object;
    if (node.kind != Node::Kind::list && !node.is_keyed()) {
        for (const Node& child : node.children) {
            bytes += object_bytes(child);
        }
    }
    return bytes;
}

/// Passes over one value's bits.
void add_elements(const Node& node, wire::BitReader& in, double& bytes, std::size_t& refs,
                  std::size_t count = 1) {
    if (!node.contains(Node::Kind::list, Node::Kind::set, Node::Kind::map)) {
        refs += schema::skip_bits(node, in, schema::Fidelity::full, count);
        return;
    }
    for (; count > 0; --count) {
        if (node.kind == Node::Kind::variant) {
            add_elements(node.children[schema::get_alternative(in, node)], in, bytes, refs);
        } else if (node.is_sequence()) {
            const std::size_t size = schema::get_size(in, node);
            const double each = node.is_keyed()                 ? object_bytes(node.children[0])
                                : node.kind == Node::Kind::list ? static_cast<double>(node.stride)
                                                                : 0;
            bytes += static_cast<double>(size) * each;
            add_elements(node.children[0], in, bytes, refs, size);
        } else {
            for (const Node& member : node.children) {
                add_elements(member, in, bytes, refs);
            }
        }
    }
}

} // namespace

double footprint_of(const SavedColumn& column) {
    const Node& root = column.type->root;
    double bytes = 0;
    wire::BitReader in{column.values.padded_bytes()};
    for (std::size_t left = root.owns_memory() ? column.holders.size() : 0; left > 0; --left) {
        std::size_t refs = 0;
        add_elements(root, in, bytes, refs);
        schema::skip_refs(in, refs);
    }
    return bytes;
}

} // namespace entangle::migration
