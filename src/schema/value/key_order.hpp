#pragma once

// The entries of a map or set are encoded in the natural order of their keys, so equal contents
// give equal bits, and a reader finds a repeated key with no memory of any but the last.

#include "schema/value/value.hpp"

namespace entangle::schema {

/// Reads a key that is a scalar, as a number that sorts as the key does.
template <typename Reader>
[[nodiscard]] std::uint64_t get_rank(Reader& in, const Node& key) {
    const wire::Scalar& scalar = key.scalar;
    const ScalarLanes lanes = get_lanes(in, key);
    // Bits that the game's type has no room for would hide a repeat.
    const std::uint64_t number = (std::uint64_t{lanes[1]} << 32U | lanes[0])
                                 << (64 - 8 * scalar.bytes);
    return number ^ (scalar.is_signed && !scalar.bounded ? std::uint64_t{1} << 63U : 0);
}

/// Reads two keys that are not entities, up to their first difference.
template <typename Reader>
[[nodiscard]] std::strong_ordering compare_keys(const Node& key, Reader& first, Reader& second) {
    if (key.kind == Node::Kind::scalar) {
        return get_rank(first, key) <=> get_rank(second, key);
    }
    std::strong_ordering order = std::strong_ordering::equal;
    if (key.kind == Node::Kind::text) {
        const std::array lengths{get_byte_count(first, key), get_byte_count(second, key)};
        for (std::size_t left = std::min(lengths[0], lengths[1]); left > 0 && std::is_eq(order);
             --left) {
            order = first.get(8) <=> second.get(8);
        }
        return std::is_eq(order) ? lengths[0] <=> lengths[1] : order;
    }
    const bool is_group = key.kind == Node::Kind::group;
    const std::size_t count = is_group ? key.children.size() : key.count;
    for (std::size_t index = 0; index < count && std::is_eq(order); ++index) {
        order = compare_keys(key.children[is_group ? index : 0], first, second);
    }
    return order;
}

/// Gives the reference at a place in a value. It is asked only for places that exist, rising.
using RefSource = std::function<NetRef(std::size_t)>;

/// Goes through the entries of a map or set, and fails the reader unless their keys rise.
/// `walk_key()` passes over one, and returns how many references the value has before it. Without
/// `refs`, keys that are entities are not checked.
template <typename Reader>
void walk_entries(const Node& node, std::size_t size, Reader& in, const RefSource* refs,
                  const auto& walk_key, const auto& walk_mapped) {
    Reader previous = in;
    NetId previous_id = NetId::invalid;
    for (std::size_t index = 0; index < size && !in.failed(); ++index) {
        Reader key = in;
        const std::size_t ref_place = walk_key();
        if (in.failed()) {
            return;
        }
        bool rises = true;
        if (node.key().kind != Node::Kind::reference) {
            Reader before = std::exchange(previous, key);
            rises = index == 0 || std::is_lt(compare_keys(node.key(), before, key));
        } else if (const NetRef ref = refs != nullptr ? (*refs)(ref_place) : NetRef{}) {
            // Keys that are hidden from the receiver have no place in the order.
            rises = std::exchange(previous_id, ref.id) < ref.id;
        }
        if (!rises) {
            in.fail();
        } else if (const Node* mapped = node.mapped()) {
            walk_mapped(*mapped);
        }
    }
}

/// Passes over the `count` references that follow a value's bits, or fails the reader. If some may
/// be keys, it has `check_again(refs)` go through the bits once more, and say if those are in
/// order.
void check_refs(const Node& node, wire::BitReader& in, std::size_t count, const auto& check_again) {
    wire::BitReader again = in;
    skip_refs(in, count);
    if (in.failed() || !node.may_have_entity_keys()) {
        return;
    }
    std::size_t next = 0;
    const auto ref_at = [&](std::size_t place) {
        skip_refs(again, place - std::exchange(next, place + 1));
        return get_ref(again);
    };
    if (!check_again(RefSource{std::cref(ref_at)})) {
        in.fail();
    }
}

} // namespace entangle::schema
