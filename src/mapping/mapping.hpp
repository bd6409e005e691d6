#pragma once

#include "mapping/converter.hpp"
#include "schema/value/codec.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::mapping {

using schema::Type;

/// How the values of one type become those of its counterpart in another schema.
struct TypeMapping {
    /// The game's function, and the objects that it is called on.
    struct Upgrading {
        const schema::Upgrade* upgrade = nullptr;
        FieldMapping to_old;
        /// A default and a working copy each.
        std::shared_ptr<void> olds;
        std::shared_ptr<void> values;
    };

    const Type* from = nullptr;
    /// Null if nothing is carried over. `loss` then counts the values.
    const Type* to = nullptr;
    LossList::Index loss{};
    FieldMapping fields{};
    std::optional<Upgrading> upgrading{};

    /// Whether the values have the same bits on both sides.
    [[nodiscard]] bool is_copy() const {
        return to != nullptr && !upgrading && fields.kind == FieldMapping::Kind::copy;
    }
};

/// Carries values from one schema to another: for saves, exports, recordings and clients of another
/// patch. The types must outlive it. Each thread needs its own.
class Mapping {
public:
    Mapping(Terms terms, LossList& losses) : terms_{std::move(terms)}, losses_{&losses} {}

    /// `to` is the type with the same id, or null.
    [[nodiscard]] TypeMapping map(const Type& from, const Type* to);
    /// For a type that is not carried over. `why` goes between its name and the destination.
    [[nodiscard]] TypeMapping drop(const Type& from, const std::string& why);
    /// Lists a loss that the caller will count.
    LossList::Index add_loss(std::string_view name, const std::string& why) {
        return losses_->add(name, why + " " + terms_.destination, terms_.odds);
    }

    /// `in` must be sound, and the mapping have a `to`. Returns false if anything was cut to fit.
    bool convert(const TypeMapping& mapping, const Value& in, Value& out);

    /// A sentence for each field that took another's value only because it is in its place.
    [[nodiscard]] const std::vector<std::string>& guesses() const { return guesses_; }

private:
    FieldMapping match(const Node& from, const Node& to, Fidelity fidelity,
                       std::vector<const Node*> excused);
    bool upgrade(const TypeMapping& mapping, const Value& in, Value& out);

    Terms terms_;
    LossList* losses_;
    /// Whether the hash covers both of the types being mapped.
    bool is_hashed_ = false;
    std::vector<std::string> guesses_;
    Converter converter_{*losses_};
    schema::ValueDecoder decoder_{Fidelity::full};
    schema::ValueEncoder encoder_{terms_.fidelities.to};
    Value scratch_;
    /// What the stand-ins that an upgrade sees stand for.
    entt::dense_map<NetRef, entt::entity> stand_ins_;
};

/// Whether anything suggests that two schemas are of one game, and not of two that share some ids.
[[nodiscard]] bool are_related(const schema::Catalog& from, const schema::Catalog& to);

} // namespace entangle::mapping
