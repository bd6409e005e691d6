#include "schema/value.hpp"

namespace entangle::schema {
namespace {

using wire::Lane;
using wire::Scalar;

unsigned real_parts(const Scalar& scalar) {
    return scalar.kind == Scalar::Kind::rotation ? 4 : 1;
}

std::array<Lane, Scalar::max_lanes> get_lanes(wire::BitReader& in, const Scalar& scalar) {
    std::array<Lane, Scalar::max_lanes> lanes{};
    for (unsigned lane = 0; lane < scalar.lane_count(); ++lane) {
        lanes[lane] = wire::get_lane(in, scalar.lane_format(lane));
    }
    return lanes;
}

/// Reads one node as text, and takes the references that the node uses off the front of `refs`.
std::string read_as_text(const Node& node, wire::BitReader& in, std::span<const NetRef>& refs) {
    switch (node.kind) {
    case Node::Kind::scalar:
        return node.scalar.to_text(get_lanes(in, node.scalar).data());
    case Node::Kind::reference: {
        const NetRef ref = refs.empty() ? NetRef{} : refs.front();
        refs = refs.subspan(refs.empty() ? 0 : 1);
        return ref ? std::to_string(to_number(ref.id)) + "/" + std::to_string(to_number(ref.epoch))
                   : "null";
    }
    case Node::Kind::text: {
        std::string text(get_length(in, node.count), '\0');
        in.get_bytes(std::as_writable_bytes(std::span{text}));
        return '"' + text + '"';
    }
    case Node::Kind::custom: {
        in.skip(1);
        const std::size_t length = get_length(in, node.count);
        in.skip(length * 8);
        return std::to_string(length) + " bytes";
    }
    default:
        const bool is_group = node.kind == Node::Kind::group;
        std::size_t count = is_group ? node.children.size() : node.count;
        count = is_group || node.kind == Node::Kind::array ? count : get_length(in, node.count);
        std::string text;
        for (std::size_t index = 0; index < count; ++index) {
            text += index > 0 ? ", " : "";
            text += read_as_text(node.children[is_group ? index : 0], in, refs);
        }
        return is_group ? '{' + text + '}' : '[' + text + ']';
    }
}

} // namespace

std::size_t get_length(wire::BitReader& in, std::size_t max) {
    const std::uint64_t length = in.get(wire::bits_for(max));
    if (length > max || in.failed()) {
        in.fail();
        return 0;
    }
    return static_cast<std::size_t>(length);
}

void Codec::put(const Node& node, const std::byte* enclosing, wire::BitWriter& out) {
    const std::byte* object = enclosing + node.offset;
    switch (node.kind) {
    case Node::Kind::scalar:
        put_scalar(node, object, out);
        break;
    case Node::Kind::reference:
        entities_.push_back(*reinterpret_cast<const entt::entity*>(object));
        break;
    case Node::Kind::text: {
        const std::string& text = *reinterpret_cast<const std::string*>(object);
        const std::string_view kept = wire::clip(text, node.count);
        put_size(node, text.size(), kept.size(), out);
        out.append(wire::bytes_of(kept));
        break;
    }
    case Node::Kind::group:
        for (const Node& child : node.children) {
            put(child, object, out);
        }
        break;
    case Node::Kind::custom:
        put_custom(node, object, out);
        break;
    default:
        std::size_t size = node.count;
        if (node.kind != Node::Kind::array) {
            const std::size_t held = node.container->size(object);
            size = put_size(node, held, std::min(held, node.count), out);
            object =
                size > 0 ? static_cast<const std::byte*>(node.container->data(object)) : nullptr;
        }
        for (std::size_t index = 0; index < size; ++index) {
            put(node.children[0], object + index * node.stride, out);
        }
    }
}

void Codec::put_scalar(const Node& node, const std::byte* object, wire::BitWriter& out) {
    const Scalar& scalar = node.scalar;
    if (fidelity_ == Fidelity::full && scalar.blends()) {
        for (unsigned part = 0; part < real_parts(scalar); ++part) {
            const double value = scalar.load_real(object, part);
            if (!std::isfinite(value)) {
                misfits_.push_back(&node);
            }
            wire::put_wide(out, std::bit_cast<std::uint64_t>(value), 64);
        }
        return;
    }
    std::array<Lane, Scalar::max_lanes> lanes{};
    if (!scalar.quantise(object, lanes.data())) {
        misfits_.push_back(&node);
    }
    for (unsigned lane = 0; lane < scalar.lane_count(); ++lane) {
        wire::put_lane(out, lanes[lane], scalar.lane_format(lane));
    }
}

void Codec::put_custom(const Node& node, const std::byte* object, wire::BitWriter& out) {
    custom_.clear();
    node.serializer->write(object, custom_);
    // A serializer's output cannot be cut short. If too long it is left out, and the receiver keeps
    // the value that it has.
    const bool fits = custom_.size() <= node.count;
    out.flag(fits);
    const std::size_t size = put_size(node, custom_.size(), fits ? custom_.size() : 0, out);
    out.append(Bytes{custom_}.first(size));
}

std::size_t Codec::put_size(const Node& node, std::size_t size, std::size_t kept,
                            wire::BitWriter& out) {
    if (kept < size) {
        misfits_.push_back(&node);
        too_long_ = too_long_ == nullptr ? &node : too_long_;
    }
    out.put(kept, wire::bits_for(node.count));
    return kept;
}

void Codec::get(const Node& node, wire::BitReader& in, std::byte* enclosing) {
    std::byte* object = enclosing == nullptr ? nullptr : enclosing + node.offset;
    switch (node.kind) {
    case Node::Kind::scalar:
        get_scalar(node, in, object);
        break;
    case Node::Kind::reference:
        if (object != nullptr) {
            *reinterpret_cast<entt::entity*>(object) =
                references_ < entities_.size() ? entities_[references_] : entt::null;
        }
        ++references_;
        break;
    case Node::Kind::text: {
        const std::size_t length = get_length(in, node.count);
        if (length > in.remaining() / 8) {
            in.fail();
        } else if (object == nullptr) {
            in.skip(length * 8);
        } else {
            std::string& text = *reinterpret_cast<std::string*>(object);
            text.resize(length);
            in.get_bytes(std::as_writable_bytes(std::span{text}));
        }
        break;
    }
    case Node::Kind::group:
        for (const Node& child : node.children) {
            get(child, in, object);
        }
        break;
    case Node::Kind::custom:
        get_custom(node, in, object);
        break;
    default:
        get_sequence(node, in, object);
    }
}

void Codec::get_scalar(const Node& node, wire::BitReader& in, std::byte* object) const {
    const Scalar& scalar = node.scalar;
    if (fidelity_ == Fidelity::full && scalar.blends()) {
        for (unsigned part = 0; part < real_parts(scalar); ++part) {
            const auto value = std::bit_cast<double>(wire::get_wide(in, 64));
            if (object != nullptr) {
                scalar.store_real(object, value, part);
            }
        }
        return;
    }
    const auto lanes = get_lanes(in, scalar);
    if (object != nullptr) {
        scalar.dequantise(lanes.data(), object);
    } else if (!scalar.holds(lanes.data())) {
        in.fail();
    }
}

void Codec::get_sequence(const Node& node, wire::BitReader& in, std::byte* object) {
    std::size_t size = node.count;
    if (node.kind != Node::Kind::array) {
        size = get_length(in, node.count);
        object = object == nullptr ? nullptr
                                   : static_cast<std::byte*>(node.container->resize(object, size));
    }
    // A reference takes no bits here but at least one after the value, so counting references
    // bounds the work that a short input can ask for.
    for (std::size_t index = 0; index < size && !in.failed(); ++index) {
        get(node.children[0], in, object == nullptr ? nullptr : object + index * node.stride);
        if (object == nullptr && references_ > in.remaining()) {
            in.fail();
        }
    }
}

void Codec::get_custom(const Node& node, wire::BitReader& in, std::byte* object) {
    const bool present = in.flag();
    const std::size_t length = get_length(in, node.count);
    if (length > in.remaining() / 8) {
        in.fail();
        return;
    }
    custom_.resize(length);
    in.get_bytes(custom_);
    if (!present || !node.serializer || skipping_ || in.failed()) {
        return;
    }
    // Only the game's serializer can check its bytes, so with no object it reads into a spare one.
    const std::shared_ptr<void> trial = object == nullptr ? node.access->make_array(1) : nullptr;
    if (!node.serializer->read(object == nullptr ? trial.get() : object, custom_) &&
        object == nullptr) {
        in.fail();
    }
}

void Codec::read(const Node& node, wire::BitReader& in, Value& value) {
    const std::size_t start = in.position();
    references_ = 0;
    get(node, in, nullptr);
    value.bits.clear();
    value.refs.clear();
    if (in.failed()) {
        return;
    }
    value.bits.append(in.bytes(), start, in.position() - start);
    while (value.refs.size() < references_ && !in.failed()) {
        value.refs.push_back(get_ref(in));
    }
}

void Codec::skip(const Node& node, wire::BitReader& in) {
    references_ = 0;
    skipping_ = true;
    get(node, in, nullptr);
    skipping_ = false;
    for (std::size_t count = 0; count < references_; ++count) {
        static_cast<void>(get_ref(in));
    }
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
