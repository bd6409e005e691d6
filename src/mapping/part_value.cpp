#include "mapping/part_value.hpp"

#include "schema/compile_type.hpp"
#include "schema/value/defaults.hpp"

namespace entangle::mapping {
namespace {

using schema::Node;
using schema::Value;

/// Calls `on_scalar(node)` for each of the node's leaves and `on_parcel(node)` for each parcel.
void walk(const Node& node, const auto& on_scalar, const auto& on_parcel) {
    if (node.kind == Node::Kind::scalar) {
        on_scalar(node);
    } else if (schema::is_parcel(node)) {
        on_parcel(node);
    } else {
        for (std::size_t left = node.kind == Node::Kind::array ? node.count : 1; left > 0; --left) {
            for (const Node& child : node.children) {
                walk(child, on_scalar, on_parcel);
            }
        }
    }
}

void walk(const schema::Layout::Part& part, const auto& on_scalar, const auto& on_parcel) {
    if (!part.once) {
        walk(part.type->root, on_scalar, on_parcel);
    } else if (part.parcel_count > 0) {
        on_parcel(part.type->root);
    }
}

} // namespace

void join_part(const schema::Layout::Part& part, const wire::Lane* lanes, const Value* parcels,
               Value& value) {
    value.clear();
    const auto add_scalar = [&](const Node& node) {
        for (unsigned lane = 0, count = node.scalar.lane_count(); lane < count; ++lane) {
            const wire::LaneFormat format = node.scalar.lane_format(lane);
            wire::put_lane(value.bits, wire::wrap(*lanes++, format), format);
        }
    };
    walk(part, add_scalar, [&](const Node& node) {
        const Value& parcel = *parcels++;
        parcel.is_blank() ? put_default(node, {}, schema::Fidelity::wire, value)
                          : value.append(parcel);
    });
}

void split_part(const schema::Layout::Part& part, const Value& value, wire::Lane* lanes,
                Value* parcels) {
    wire::BitReader in{value.bits.padded_bytes()};
    std::size_t refs = 0;
    const auto take_scalar = [&](const Node& node) {
        lanes = std::copy_n(schema::get_lanes(in, node).begin(), node.scalar.lane_count(), lanes);
    };
    walk(part, take_scalar, [&](const Node& node) {
        const schema::Extent start{in.position(), refs};
        refs += schema::skip_bits(node, in);
        parcels->clear();
        (parcels++)->append(value, start, {in.position(), refs});
    });
}

} // namespace entangle::mapping
