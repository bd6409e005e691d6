#include "schema/value/defaults.hpp"

#include "schema/value/codec.hpp"

namespace entangle::schema {
namespace {

/// Zero, or the nearest in range, or no rotation.
void put_zero(wire::Scalar scalar, Fidelity fidelity, wire::BitWriter& out) {
    const bool is_rotation = scalar.kind == wire::Scalar::Kind::rotation;
    for (unsigned part = 0; part < full_parts(scalar, fidelity); ++part) {
        wire::put_wide(out, std::bit_cast<std::uint64_t>(is_rotation && part == 3 ? 1.0 : 0.0), 64);
    }
    const std::array<std::byte, 8> zeros{};
    ScalarLanes lanes{};
    scalar.offsets = {};
    scalar.quantise(zeros.data(), lanes.data());
    for (unsigned lane = 0; full_parts(scalar, fidelity) == 0 && lane < scalar.lane_count();
         ++lane) {
        wire::put_lane(out, lanes[lane], scalar.lane_format(lane));
    }
}

void put_parts(const Node& node, Fidelity fidelity, Value& out) {
    const Sample inside = sample_inside(node, {});
    switch (node.kind) {
    case Node::Kind::scalar:
        put_zero(node.scalar, fidelity, out.bits);
        break;
    case Node::Kind::reference:
        out.refs.emplace_back();
        break;
    case Node::Kind::variant:
        out.bits.put(0, wire::bits_for(node.count - 1));
        put_default(node.children[0], inside, fidelity, out);
        break;
    case Node::Kind::group:
        for (const Node& child : node.children) {
            put_default(child, inside, fidelity, out);
        }
        break;
    case Node::Kind::array: {
        Value element;
        put_default(node.children[0], inside, fidelity, element);
        for (std::size_t left = element.is_blank() ? 0 : node.count; left > 0; --left) {
            out.append(element);
        }
        break;
    }
    default:
        // Empty. A custom value is also marked as absent, which leaves the object as it is.
        out.bits.put(0, wire::bits_for(node.count) + (node.kind == Node::Kind::custom ? 1 : 0));
    }
}

} // namespace

Sample sample_inside(const Node& node, const Sample& enclosing) {
    if (enclosing &&
        (node.kind == Node::Kind::group || (node.kind == Node::Kind::array && node.count > 0))) {
        return {enclosing, enclosing.get() + node.offset};
    }
    return node.access != nullptr
               ? std::static_pointer_cast<const std::byte>(node.access->make_array(1))
               : Sample{};
}

void put_default(const Node& node, const Sample& enclosing, Fidelity fidelity, Value& out) {
    Value value;
    if (enclosing) {
        ValueEncoder{fidelity}.encode(node, enclosing.get(), value,
                                      [](entt::entity) { return NetRef{}; });
    } else if (!node.stored_default.empty() && fidelity == Fidelity::wire) {
        wire::BitReader in{node.stored_default};
        ValueChecker{}.read(node, in, value);
    } else {
        put_parts(node, fidelity, out);
    }
    out.append(value);
}

} // namespace entangle::schema
