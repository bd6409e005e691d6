#pragma once

// Values that are encoded whole, with no baseline: parcels, messages, inputs and exports.

#include "schema/catalog.hpp"
#include "wire/trim.hpp"

namespace entangle::schema {

/// Stands for a reference to an entity that the receiver is not allowed to know about.
inline constexpr NetRef hidden_ref{NetId::invalid, Epoch::first};

/// An encoded value. Its references are kept apart from its bits, since a reference that one
/// receiver sees may be hidden from another.
struct Value {
    wire::BitWriter bits;
    std::vector<NetRef> refs;

    [[nodiscard]] Extent size() const { return {bits.size(), refs.size()}; }
    /// Roughly its memory.
    [[nodiscard]] std::size_t bytes() const {
        return bits.size() / 8 + refs.size() * sizeof(NetRef);
    }
    [[nodiscard]] bool is_blank() const { return size() == Extent{}; }

    void clear() {
        bits.clear();
        refs.clear();
    }

    /// Frees buffers that are too large to keep for reuse.
    void trim() {
        wire::trim(bits);
        wire::trim(refs);
    }

    /// Appends the part of another value that lies between two places.
    void append(const Value& other, Extent from, Extent to) {
        bits.append(other.bits.padded_bytes(), from.bits, to.bits - from.bits);
        const auto taken = std::span{other.refs}.subspan(from.refs, to.refs - from.refs);
        refs.insert(refs.end(), taken.begin(), taken.end());
    }
    void append(const Value& other) { append(other, {}, other.size()); }

    bool operator==(const Value& other) const {
        return bits.size() == other.bits.size() && refs == other.refs &&
               (bits.size() == 0 || std::memcmp(bits.bytes().data(), other.bits.bytes().data(),
                                                bits.bytes().size()) == 0);
    }
};

/// Whether floats are quantised as the schema says, or kept in full.
enum class Fidelity : std::uint8_t { wire, full };

/// How many 64-bit floats stand for the scalar; 0 if its lanes do.
inline unsigned full_parts(const wire::Scalar& scalar, Fidelity fidelity) {
    if (fidelity == Fidelity::wire || !scalar.blends()) {
        return 0;
    }
    return scalar.kind == wire::Scalar::Kind::rotation ? 4 : 1;
}

/// The value as people read it.
[[nodiscard]] std::string to_text(const Node& node, const Value& value);

/// The error for a value that did not fit its field.
[[nodiscard]] Error misfit_error(const Node& node);

void put_ref(wire::BitWriter& out, NetRef ref);
[[nodiscard]] NetRef get_ref(wire::BitReader& in);

/// `show` may replace each reference, to hide it from a receiver.
template <typename Show>
void put_refs(wire::BitWriter& out, std::span<const NetRef> refs, const Show& show) {
    for (const NetRef ref : refs) {
        put_ref(out, ref ? show(ref) : ref);
    }
}

inline void get_refs(wire::BitReader& in, std::size_t count, std::vector<NetRef>& refs) {
    std::generate_n(std::back_inserter(refs), count, [&] { return get_ref(in); });
}

inline void skip_refs(wire::BitReader& in, std::size_t count) {
    for (; count > 0 && !in.failed(); --count) {
        static_cast<void>(get_ref(in));
    }
}

/// Writes a value for `Codec::read`.
template <typename Show = std::identity>
void put_value(wire::BitWriter& out, const Value& value, const Show& show = {}) {
    out.append(value.bits.bytes(), 0, value.bits.size());
    put_refs(out, value.refs, show);
}

/// Appends a value that has been checked, and found to have this size.
inline void get_value(wire::BitReader& in, Extent size, Value& value) {
    value.bits.append(in.bytes(), in.position(), size.bits);
    in.skip(size.bits);
    get_refs(in, size.refs, value.refs);
}

/// Reads the length of a string, vector or custom value. A length above `max` fails the reader.
template <typename Reader>
[[nodiscard]] std::size_t get_length(Reader& in, std::size_t max) {
    const std::uint64_t length = in.get(wire::bits_for(max));
    if (length > max || in.failed()) {
        in.fail();
        return 0;
    }
    return static_cast<std::size_t>(length);
}

/// Reads how many elements a sequence has.
template <typename Reader>
[[nodiscard]] std::size_t get_size(Reader& in, const Node& sequence) {
    return sequence.kind == Node::Kind::array ? sequence.count : get_length(in, sequence.count);
}

/// Reads which alternative a variant holds. An unknown one fails the reader.
template <typename Reader>
[[nodiscard]] std::size_t get_alternative(Reader& in, const Node& variant) {
    return get_length(in, variant.count - 1);
}

/// Reads all that comes before the bytes of a string or custom value, and returns their number.
template <typename Reader>
[[nodiscard]] std::size_t get_byte_count(Reader& in, const Node& node) {
    in.skip(node.kind == Node::Kind::custom ? 1 : 0);
    return get_length(in, node.count);
}

using ScalarLanes = std::array<wire::Lane, wire::Scalar::max_lanes>;

template <typename Reader>
[[nodiscard]] ENTANGLE_INLINE ScalarLanes get_lanes(Reader& in, const Node& node) {
    const wire::Scalar& scalar = node.scalar;
    ScalarLanes lanes{};
    if (node.fixed && node.fixed->bits <= 32 && scalar.kind != wire::Scalar::Kind::rotation) {
        lanes[0] = static_cast<wire::Lane>(in.get(static_cast<unsigned>(node.fixed->bits)));
        return lanes;
    }
    for (unsigned lane = 0, count = scalar.lane_count(); lane < count; ++lane) {
        lanes[lane] = wire::get_lane(in, scalar.lane_format(lane));
    }
    return lanes;
}

/// Passes over the bits of so many sound values in a row, and returns how many references they
/// have.
std::size_t skip_bits(const Node& node, wire::BitReader& in, Fidelity fidelity = Fidelity::wire,
                      std::size_t count = 1);

} // namespace entangle::schema
