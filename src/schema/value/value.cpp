#include "schema/value/value.hpp"

namespace entangle::schema {
namespace {

/// Reads one node as text, and takes the references that the node uses off the front of `refs`.
std::string read_as_text(const Node& node, wire::BitReader& in, std::span<const NetRef>& refs) {
    switch (node.kind) {
    case Node::Kind::scalar:
        return node.scalar.to_text(get_lanes(in, node).data());
    case Node::Kind::reference: {
        const NetRef ref = refs.empty() ? NetRef{} : refs.front();
        refs = refs.subspan(refs.empty() ? 0 : 1);
        return ref ? std::to_string(to_number(ref.id)) + "/" + std::to_string(to_number(ref.epoch))
                   : "null";
    }
    case Node::Kind::text: {
        std::string text(get_byte_count(in, node), '\0');
        in.get_bytes(std::as_writable_bytes(std::span{text}));
        return '"' + text + '"';
    }
    case Node::Kind::custom: {
        const std::size_t length = get_byte_count(in, node);
        in.skip(length * 8);
        return std::to_string(length) + " bytes";
    }
    case Node::Kind::variant: {
        const std::size_t index = get_alternative(in, node);
        return '#' + std::to_string(index) + ' ' + read_as_text(node.children[index], in, refs);
    }
    default:
        const bool is_group = node.kind == Node::Kind::group;
        const std::size_t count = is_group ? node.children.size() : get_size(in, node);
        std::string text;
        for (std::size_t index = 0; index < count; ++index) {
            text += index > 0 ? ", " : "";
            if (const Node* mapped = node.mapped()) {
                text += read_as_text(node.key(), in, refs) + ": ";
                text += read_as_text(*mapped, in, refs);
            } else {
                text += read_as_text(node.children[is_group ? index : 0], in, refs);
            }
        }
        return is_group || node.is_keyed() ? '{' + text + '}' : '[' + text + ']';
    }
}

std::size_t skip_one(const Node& node, wire::BitReader& in, Fidelity fidelity) {
    std::size_t refs = 0;
    switch (node.kind) {
    case Node::Kind::scalar:
        if (const unsigned parts = full_parts(node.scalar, fidelity); parts > 0) {
            in.skip(std::size_t{parts} * 64);
        } else {
            static_cast<void>(get_lanes(in, node));
        }
        return 0;
    case Node::Kind::text:
    case Node::Kind::custom:
        in.skip(get_byte_count(in, node) * 8);
        return 0;
    case Node::Kind::variant:
        return skip_bits(node.children[get_alternative(in, node)], in, fidelity);
    case Node::Kind::group:
        for (const Node& child : node.children) {
            refs += skip_bits(child, in, fidelity);
        }
        return refs;
    default:
        return skip_bits(node.children[0], in, fidelity, get_size(in, node));
    }
}

} // namespace

std::size_t skip_bits(const Node& node, wire::BitReader& in, Fidelity fidelity, std::size_t count) {
    if (node.fixed && (fidelity == Fidelity::wire || !node.has_reals)) {
        in.skip(node.fixed->bits * count);
        return node.fixed->refs * count;
    }
    std::size_t refs = 0;
    for (; count > 0; --count) {
        refs += skip_one(node, in, fidelity);
    }
    return refs;
}

std::string to_text(const Node& node, const Value& value) {
    wire::BitReader in{value.bits.bytes()};
    std::span<const NetRef> refs = value.refs;
    return read_as_text(node, in, refs);
}

Error misfit_error(const Node& node) {
    const std::string bound = std::to_string(node.count);
    switch (node.kind) {
    case Node::Kind::text:
        return {Cause::limit_exceeded, node.path + " is longer than its max_length of " + bound};
    case Node::Kind::list:
    case Node::Kind::set:
    case Node::Kind::map:
        return {Cause::limit_exceeded, node.path + " is longer than its max_size of " + bound};
    case Node::Kind::custom:
        return {Cause::limit_exceeded, node.path + " is larger than its max_bytes of " + bound};
    default:
        return {Cause::limit_exceeded, node.path + " is outside its range, or not a finite number"};
    }
}

void put_ref(wire::BitWriter& out, NetRef ref) {
    out.flag(static_cast<bool>(ref));
    if (ref) {
        wire::put_sized(out, to_number(ref.id));
        wire::put_count(out, to_number(ref.epoch) - 1U);
    } else {
        out.flag(ref == hidden_ref);
    }
}

NetRef get_ref(wire::BitReader& in) {
    if (!in.flag()) {
        return in.flag() ? hidden_ref : NetRef{};
    }
    const NetId id{wire::get_sized<std::uint64_t>(in)};
    const Epoch epoch{wire::get_count(in, wire::low_bits(32) - 1) + 1};
    if (id == NetId::invalid) {
        in.fail();
    }
    return {id, epoch};
}

} // namespace entangle::schema
