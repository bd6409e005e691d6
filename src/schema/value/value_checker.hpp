#pragma once

#include "schema/value/value.hpp"

namespace entangle::schema {

/// Checks untrusted values. It keeps scratch space, so each thread needs its own.
class ValueChecker {
public:
    explicit ValueChecker(Fidelity fidelity = Fidelity::wire) : fidelity_{fidelity} {}

    /// Takes one value out of untrusted bits, or fails the reader.
    void read(const Node& node, wire::BitReader& in, Value& value);
    /// The same for a value whose bits are in place already, and whose references follow.
    void read_refs(const Node& node, wire::BitReader& in, Value& value);
    [[nodiscard]] bool is_sound(const Node& node, const Value& value);

private:
    /// A key that is an entity: its place among the references, and the map or set that it is in.
    struct EntityKey {
        std::size_t container = 0;
        std::size_t ref = 0;

        auto operator<=>(const EntityKey&) const = default;
    };

    void begin(std::size_t max_references);
    [[nodiscard]] bool check_bits(const Node& node, const Value& value);
    void check(const Node& node, wire::BitReader& in);
    void check_sequence(const Node& node, wire::BitReader& in);
    void check_custom(const Node& node, wire::BitReader& in);
    void get_refs(wire::BitReader& in, Value& value);
    [[nodiscard]] bool are_keys_in_order(std::span<const NetRef> refs);

    Fidelity fidelity_;
    std::size_t references_ = 0;
    /// A reference takes no bits of its own, so only this bounds the work that a short input asks
    /// for.
    std::size_t max_references_ = 0;
    std::vector<EntityKey> entity_keys_;
    /// The bytes of one custom value, for the game's serializer.
    std::vector<std::byte> custom_;
};

} // namespace entangle::schema
