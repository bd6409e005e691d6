#pragma once

#include "schema/value/key_order.hpp"
#include "wire/stitched_reader.hpp"

namespace entangle::schema {

/// Checks untrusted values where they lie. It keeps scratch space, so each thread needs its own.
class ValueChecker {
public:
    explicit ValueChecker(Fidelity fidelity = Fidelity::wire) : fidelity_{fidelity} {}

    /// Passes over a value and returns its size, or fails the reader.
    Extent check(const Node& node, wire::BitReader& in);
    /// The same for its bits alone, which leaves the order of keys that are entities unchecked.
    Extent check_bits(const Node& node, wire::BitReader& in);
    /// Takes one value out of untrusted bits, or fails the reader.
    void read(const Node& node, wire::BitReader& in, Value& value);

    [[nodiscard]] bool is_sound(const Node& node, const Value& value);
    /// For a value that is all of `bits`, with so many references.
    [[nodiscard]] bool is_sound(const Node& node, wire::StitchedReader bits, std::size_t ref_count,
                                const RefSource& refs);

private:
    /// Returns whether the value has just that size.
    template <typename Reader>
    [[nodiscard]] bool check_whole(const Node& node, Reader in, Extent size, const RefSource& refs);
    template <typename Reader>
    void walk(const Node& node, Reader& in);
    template <typename Reader>
    void walk_sequence(const Node& node, Reader& in);
    template <typename Reader>
    void walk_custom(const Node& node, Reader& in);

    Fidelity fidelity_;

    // Of the walk under way.
    std::size_t references_ = 0;
    /// A reference takes no bits of its own, so only this bounds the work that a short input asks
    /// for.
    std::size_t max_references_ = 0;
    /// Null if the references are not known yet.
    const RefSource* refs_ = nullptr;
    /// The bytes of one custom value, for the game's serializer.
    std::vector<std::byte> custom_;
};

} // namespace entangle::schema
