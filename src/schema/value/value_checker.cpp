#include "schema/value/value_checker.hpp"

namespace entangle::schema {

Extent ValueChecker::check(const Node& node, wire::BitReader& in) {
    const wire::BitReader start = in;
    const Extent size = check_bits(node, in);
    check_refs(node, in, size.refs,
               [&](const RefSource& refs) { return check_whole(node, start, size, refs); });
    return size;
}

Extent ValueChecker::check_bits(const Node& node, wire::BitReader& in) {
    const std::size_t start = in.position();
    references_ = 0;
    max_references_ = in.remaining();
    refs_ = nullptr;
    walk(node, in);
    return {in.position() - start, references_};
}

void ValueChecker::read(const Node& node, wire::BitReader& in, Value& value) {
    wire::BitReader start = in;
    const Extent size = check(node, in);
    value.clear();
    if (!in.failed()) {
        get_value(start, size, value);
    }
}

bool ValueChecker::is_sound(const Node& node, const Value& value) {
    return check_whole(node, wire::BitReader{value.bits.bytes()}, value.size(),
                       [&](std::size_t place) { return value.refs[place]; });
}

bool ValueChecker::is_sound(const Node& node, wire::StitchedReader bits, std::size_t ref_count,
                            const RefSource& refs) {
    return check_whole(node, bits, {bits.remaining(), ref_count}, refs);
}

template <typename Reader>
bool ValueChecker::check_whole(const Node& node, Reader in, Extent size, const RefSource& refs) {
    const std::size_t start = in.position();
    references_ = 0;
    max_references_ = size.refs;
    refs_ = &refs;
    walk(node, in);
    return !in.failed() && Extent{in.position() - start, references_} == size;
}

template <typename Reader>
void ValueChecker::walk(const Node& node, Reader& in) {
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
            walk(child, in);
        }
        break;
    case Node::Kind::custom:
        walk_custom(node, in);
        break;
    case Node::Kind::variant:
        walk(node.children[get_alternative(in, node)], in);
        break;
    default:
        walk_sequence(node, in);
    }
}

template <typename Reader>
void ValueChecker::walk_sequence(const Node& node, Reader& in) {
    const std::size_t size = get_size(in, node);
    if (const Node& element = node.children[0];
        element.is_total && !node.is_keyed() &&
        (fidelity_ == Fidelity::wire || !element.has_reals)) {
        const std::uint64_t bits = std::uint64_t{size} * element.fixed->bits;
        bits <= in.remaining() ? in.skip(static_cast<std::size_t>(bits)) : in.fail();
        return;
    }
    if (!node.is_keyed()) {
        for (std::size_t index = 0; index < size && !in.failed(); ++index) {
            walk(node.children[0], in);
        }
        return;
    }
    const auto walk_key = [&] {
        const std::size_t before = references_;
        walk(node.key(), in);
        return before;
    };
    walk_entries(node, size, in, refs_, walk_key, [&](const Node& mapped) { walk(mapped, in); });
}

template <typename Reader>
void ValueChecker::walk_custom(const Node& node, Reader& in) {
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
