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

    [[nodiscard]] bool is_blank() const { return bits.size() == 0 && refs.empty(); }

    /// Frees buffers that are too large to keep for reuse.
    void trim() {
        wire::trim(bits);
        wire::trim(refs);
    }

    bool operator==(const Value& other) const {
        return bits.size() == other.bits.size() && refs == other.refs &&
               std::ranges::equal(bits.bytes(), other.bits.bytes());
    }
};

/// Whether floats are quantised as the schema says, or kept in full.
enum class Fidelity : std::uint8_t { wire, full };

/// Turns objects into values and back. A codec keeps scratch space, so each thread needs its own.
class Codec {
public:
    explicit Codec(Fidelity fidelity = Fidelity::wire) : fidelity_{fidelity} {}

    /// Encodes the node, which lies at its offset in `object`. `ref_of` turns an entity into a
    /// `NetRef`. Returns the first node that did not fit and was clamped, or null.
    template <typename RefOf>
    const Node* encode(const Node& node, const void* object, Value& value, const RefOf& ref_of) {
        value.bits.clear();
        value.refs.clear();
        entities_.clear();
        misfits_.clear();
        too_long_ = nullptr;
        put(node, static_cast<const std::byte*>(object), value.bits);
        for (const entt::entity entity : entities_) {
            value.refs.push_back(ref_of(entity));
        }
        return misfits_.empty() ? nullptr : misfits_.front();
    }

    /// Every node that the last `encode` clamped.
    [[nodiscard]] std::span<const Node* const> misfits() const { return misfits_; }
    /// The first string, vector or custom value that the last `encode` had to cut short.
    [[nodiscard]] const Node* too_long() const { return too_long_; }

    /// Decodes a value from `encode` or `read`. `resolve` turns a `NetRef` into an entity.
    template <typename Resolve>
    void decode(const Node& node, const Value& value, void* object, const Resolve& resolve) {
        entities_.clear();
        for (const NetRef ref : value.refs) {
            entities_.push_back(resolve(ref));
        }
        wire::BitReader in{value.bits.bytes()};
        references_ = 0;
        get(node, in, static_cast<std::byte*>(object));
    }

    /// Takes one value out of untrusted bits, or fails the reader.
    void read(const Node& node, wire::BitReader& in, Value& value);
    /// Passes over a value that this library wrote. It runs none of the game's code.
    void skip(const Node& node, wire::BitReader& in);

private:
    void put(const Node& node, const std::byte* enclosing, wire::BitWriter& out);
    void put_scalar(const Node& node, const std::byte* object, wire::BitWriter& out);
    void put_custom(const Node& node, const std::byte* object, wire::BitWriter& out);
    /// Writes `kept` as a length and returns it. The node is a misfit if its `size` was more.
    std::size_t put_size(const Node& node, std::size_t size, std::size_t kept,
                         wire::BitWriter& out);
    /// Given a null object, the `get` functions only check the bits and skip them.
    void get(const Node& node, wire::BitReader& in, std::byte* enclosing);
    void get_scalar(const Node& node, wire::BitReader& in, std::byte* object) const;
    void get_sequence(const Node& node, wire::BitReader& in, std::byte* object);
    void get_custom(const Node& node, wire::BitReader& in, std::byte* object);

    Fidelity fidelity_;
    /// The references of the value in hand, in order, and how many `get` has met.
    std::vector<entt::entity> entities_;
    std::size_t references_ = 0;
    /// The bytes of one custom value, to or from the game's serializer.
    std::vector<std::byte> custom_;
    std::vector<const Node*> misfits_;
    const Node* too_long_ = nullptr;
    bool skipping_ = false;
};

/// The value as people read it.
[[nodiscard]] std::string to_text(const Node& node, const Value& value);

/// The error for a value that did not fit its field.
[[nodiscard]] Error misfit_error(const Node& node);

void put_ref(wire::BitWriter& out, NetRef ref);
[[nodiscard]] NetRef get_ref(wire::BitReader& in);

/// Writes a value for `Codec::read`. `show` may replace each reference, to hide it from a receiver.
template <typename Show = std::identity>
void put_value(wire::BitWriter& out, const Value& value, const Show& show = {}) {
    out.append(value.bits.bytes(), 0, value.bits.size());
    for (const NetRef ref : value.refs) {
        put_ref(out, ref ? show(ref) : ref);
    }
}

/// Reads the length of a string, vector or custom value. A length above `max` fails the reader.
[[nodiscard]] std::size_t get_length(wire::BitReader& in, std::size_t max);

} // namespace entangle::schema
