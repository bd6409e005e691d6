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

bool is_total_node(const Node& node) {
    if (!node.fixed || node.fixed->refs > 0) {
        return false;
    }
    if (node.kind != Node::Kind::scalar) {
        return std::ranges::all_of(node.children, &Node::is_total);
    }
    return node.scalar.bounded
               ? node.fixed->bits <= 32 &&
                     node.scalar.span == wire::low_bits(static_cast<unsigned>(node.fixed->bits))
               : node.scalar.kind != wire::Scalar::Kind::exact;
}

bool is_verbatim_node(const Node& node) {
    if (!node.is_total) {
        return false;
    }
    if (const wire::Scalar& scalar = node.scalar; node.kind == Node::Kind::scalar) {
        return scalar.kind == wire::Scalar::Kind::integer && scalar.low == 0 &&
               scalar.offsets[0] == 0 && node.fixed->bits == std::size_t{scalar.bytes} * 8;
    }
    if (node.kind == Node::Kind::array) {
        return node.has_verbatim_elements();
    }
    std::size_t bits = 0;
    return std::ranges::all_of(node.children, [&](const Node& child) {
        return child.is_verbatim &&
               child.offset * 8 == std::exchange(bits, bits + child.fixed->bits);
    });
}

} // namespace

void Node::measure() {
    kinds = 1U << static_cast<unsigned>(kind);
    rounds = kind == Kind::scalar && scalar.is_rounded();
    has_reals = kind == Kind::scalar && scalar.blends();
    std::optional<Extent> inside = Extent{};
    for (Node& child : children) {
        child.measure();
        kinds |= child.kinds;
        rounds |= child.rounds;
        has_reals |= child.has_reals;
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
    is_total = is_total_node(*this);
    is_verbatim = is_verbatim_node(*this);
}

bool is_key(const Node& node) {
    return node.kind == Node::Kind::reference || is_exact(node);
}

} // namespace entangle::schema
