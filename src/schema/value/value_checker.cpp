#include "schema/value/value_checker.hpp"

namespace entangle::schema {

void ValueChecker::begin(std::size_t max_references) {
    references_ = 0;
    max_references_ = max_references;
    entity_keys_.clear();
}

void ValueChecker::read(const Node& node, wire::BitReader& in, Value& value) {
    const std::size_t start = in.position();
    begin(in.remaining());
    check(node, in);
    value.clear();
    if (!in.failed()) {
        value.bits.append(in.bytes(), start, in.position() - start);
        get_refs(in, value);
    }
}

void ValueChecker::read_refs(const Node& node, wire::BitReader& in, Value& value) {
    begin(in.remaining());
    value.refs.clear();
    check_bits(node, value) ? get_refs(in, value) : in.fail();
}

bool ValueChecker::is_sound(const Node& node, const Value& value) {
    begin(value.refs.size());
    return check_bits(node, value) && references_ == value.refs.size() &&
           are_keys_in_order(value.refs);
}

bool ValueChecker::check_bits(const Node& node, const Value& value) {
    wire::BitReader in{value.bits.bytes()};
    check(node, in);
    return !in.failed() && in.position() == value.bits.size();
}

void ValueChecker::get_refs(wire::BitReader& in, Value& value) {
    while (value.refs.size() < references_ && !in.failed()) {
        value.refs.push_back(get_ref(in));
    }
    if (!in.failed() && !are_keys_in_order(value.refs)) {
        in.fail();
    }
}

/// Keys that are hidden from the receiver have no place in the order.
bool ValueChecker::are_keys_in_order(std::span<const NetRef> refs) {
    std::erase_if(entity_keys_, [&](EntityKey key) { return !refs[key.ref]; });
    std::ranges::sort(entity_keys_);
    return std::ranges::adjacent_find(entity_keys_, [&](EntityKey key, EntityKey next) {
               return key.container == next.container && refs[key.ref].id >= refs[next.ref].id;
           }) == entity_keys_.end();
}

void ValueChecker::check(const Node& node, wire::BitReader& in) {
    switch (node.kind) {
    case Node::Kind::scalar:
        if (const unsigned parts = full_parts(node.scalar, fidelity_); parts > 0) {
            in.skip(std::size_t{parts} * 64);
        } else if (!node.scalar.holds(get_lanes(in, node).data())) {
            in.fail();
        }
        break;
    case Node::Kind::reference:
        if (++references_ > max_references_) {
            in.fail();
        }
        break;
    case Node::Kind::text:
        in.skip(get_byte_count(in, node) * 8);
        break;
    case Node::Kind::group:
        for (const Node& child : node.children) {
            check(child, in);
        }
        break;
    case Node::Kind::custom:
        check_custom(node, in);
        break;
    case Node::Kind::variant:
        check(node.children[get_alternative(in, node)], in);
        break;
    default:
        check_sequence(node, in);
    }
}

void ValueChecker::check_sequence(const Node& node, wire::BitReader& in) {
    const std::size_t size = get_size(in, node);
    if (const Node& element = node.children[0];
        element.is_total && !node.is_keyed() && fidelity_ == Fidelity::wire) {
        const std::uint64_t bits = std::uint64_t{size} * element.fixed->bits;
        bits <= in.remaining() ? in.skip(static_cast<std::size_t>(bits)) : in.fail();
        return;
    }
    const bool by_entity = node.is_keyed() && node.key().kind == Node::Kind::reference;
    const std::size_t first_ref = references_;
    wire::BitReader previous = in;
    for (std::size_t index = 0; index < size && !in.failed(); ++index) {
        wire::BitReader key = in;
        if (by_entity) {
            entity_keys_.push_back({first_ref, references_});
        }
        check(node.children[0], in);
        // Rising keys are canonical, and rule out a repeat without any memory of the others.
        if (node.is_keyed() && !by_entity && index > 0 && !in.failed()) {
            wire::BitReader before = std::exchange(previous, key);
            if (std::is_gteq(compare_keys(node.key(), before, key))) {
                in.fail();
            }
        }
    }
}

void ValueChecker::check_custom(const Node& node, wire::BitReader& in) {
    const bool present = in.flag();
    const std::size_t length = get_length(in, node.count);
    if (length > in.remaining() / 8) {
        in.fail();
        return;
    }
    custom_.resize(length);
    in.get_bytes(custom_);
    // Only the game's serializer can check its bytes, so it reads them into a spare object.
    if (present && node.serializer && !in.failed() &&
        !node.serializer->read(node.access->make_array(1).get(), custom_)) {
        in.fail();
    }
}

} // namespace entangle::schema
