#pragma once

#include "schema/value/value.hpp"

namespace entangle::schema {

/// Turns sound values into objects. It keeps scratch space, so each thread needs its own.
class ValueDecoder {
public:
    explicit ValueDecoder(Fidelity fidelity = Fidelity::wire) : fidelity_{fidelity} {}

    /// `resolve` turns a `NetRef` into an entity. An entry whose key it makes null is left out.
    template <typename Resolve>
    void decode(const Node& node, const Value& value, void* object, const Resolve& resolve) {
        entities_.clear();
        for (const NetRef ref : value.refs) {
            entities_.push_back(resolve(ref));
        }
        destinations_.clear();
        wire::BitReader in{value.bits.padded_bytes()};
        get(node, in, static_cast<std::byte*>(object));
    }

    /// Where the last `decode` put each reference; null for a key, and for what was left out.
    [[nodiscard]] std::span<entt::entity* const> destinations() const { return destinations_; }

private:
    class Entries;

    /// With a null object, the value is only passed over.
    void get(const Node& node, wire::BitReader& in, std::byte* enclosing);
    void get_scalar(const Node& node, wire::BitReader& in, std::byte* object) const;
    void get_sequence(const Node& node, wire::BitReader& in, std::byte* object);
    void get_custom(const Node& node, wire::BitReader& in, std::byte* object);

    Fidelity fidelity_;
    /// The value's references. Those that have been used have a destination.
    std::vector<entt::entity> entities_;
    std::vector<entt::entity*> destinations_;
    /// The bytes of one custom value, for the game's serializer.
    std::vector<std::byte> custom_;
};

} // namespace entangle::schema
