#include "schema/node.hpp"

namespace entangle::schema {
namespace {

std::optional<Extent> fixed_size(const wire::Scalar& scalar) {
    Extent size;
    for (unsigned lane = 0; lane < scalar.lane_count(); ++lane) {
        if (scalar.lane_format(lane).open) {
            return std::nullopt;
        }
        size.bits += scalar.lane_format(lane).width;
    }
    return size;
}

bool is_exact(const Node& node) {
    if (node.kind == Node::Kind::group || node.kind == Node::Kind::array) {
        return !node.children.empty() && std::ranges::all_of(node.children, is_exact);
    }
    return node.kind == Node::Kind::text ||
           (node.kind == Node::Kind::scalar && !node.scalar.blends());
}

} // namespace

void Node::measure() {
    kinds = 1U << static_cast<unsigned>(kind);
    rounds = kind == Kind::scalar && scalar.is_rounded();
    std::optional<Extent> inside = Extent{};
    for (Node& child : children) {
        child.measure();
        kinds |= child.kinds;
        rounds |= child.rounds;
        inside = inside && child.fixed ? std::optional{*inside + *child.fixed} : std::nullopt;
    }
    fixed.reset();
    if (kind == Kind::scalar) {
        fixed = fixed_size(scalar);
    } else if (kind == Kind::reference) {
        fixed = {.refs = 1};
    } else if (inside && (kind == Kind::group || kind == Kind::array)) {
        fixed = *inside * (kind == Kind::array ? count : 1);
    }
}

bool is_key(const Node& node) {
    return node.kind == Node::Kind::reference || is_exact(node);
}

} // namespace entangle::schema
