#pragma once

#include "mapping/loss_list.hpp"
#include "mapping/number.hpp"
#include "schema/value/defaults.hpp"

namespace entangle::mapping {

using schema::Node;
using schema::Value;

/// How the values of one node become those of another.
struct FieldMapping {
    enum class Kind : std::uint8_t {
        fresh, ///< There is no source, so the value is `fallback`.
        copy,  ///< The bits are the same.
        number,
        text,
        custom,
        group,
        sequence,
        variant,
        wrap,   ///< Into an optional.
        unwrap, ///< Out of one.
    };

    /// A member of `from` that nothing takes.
    struct Dropped {
        const Node* node = nullptr;
        std::optional<LossList::Index> loss;
    };

    Kind kind = Kind::fresh;
    const Node* from = nullptr;
    const Node* to = nullptr;
    /// In a group, the place of `from` among its siblings. In a variant, that of `to`.
    std::uint32_t place = 0;
    /// For each member of `to`, or each alternative of `from`, or else for the one element.
    std::vector<FieldMapping> children{};
    std::vector<Dropped> dropped{};
    /// The default of `to`, where it may be needed.
    Value fallback{};
    /// Counts the values that do not fit.
    std::optional<LossList::Index> loss{};
};

/// For a mapping to a map or set.
inline const FieldMapping& key_of(const FieldMapping& keyed) {
    return keyed.to->kind == Node::Kind::map ? keyed.children[0].children[0] : keyed.children[0];
}

/// What a mapping is for.
struct Terms {
    Fidelities fidelities;
    /// Ends a sentence such as "Health.shield is not in this game".
    std::string destination;
    /// The two schemas have one hash, so the types that it covers differ only in their names.
    bool has_same_hash = false;
    /// Of the loss of a whole field or type. It is certain unless such values may never come.
    LossList::Odds odds = LossList::Odds::certain;
};

/// Pairs up the fields of two types by name, and lists what may be lost between them.
class FieldMatcher {
public:
    FieldMatcher(const Terms& terms, LossList& losses) : terms_{&terms}, losses_{&losses} {}

    /// Whether any value of `from` can be carried to `to`.
    [[nodiscard]] static bool can_match(const Node& from, const Node& to);
    /// The two must be able to match. `enclosing` encloses `to`.
    [[nodiscard]] FieldMapping match(const Node& from, const Node& to,
                                     const schema::Sample& enclosing = {});
    /// Reports no loss of these nodes or their members, since something else takes them.
    void excuse(std::vector<const Node*> nodes) { excused_ = std::move(nodes); }

    /// The fields that were paired only by their places, as "old" and "new" paths.
    [[nodiscard]] const auto& guesses() const { return guesses_; }

private:
    static constexpr std::uint32_t nowhere = ~std::uint32_t{0};

    /// For each member of `to`, the place of its source, or `nowhere`.
    std::vector<std::uint32_t> pair_members(const Node& from, const Node& to);
    void match_members(FieldMapping& mapping, const schema::Sample& inside);
    /// For each alternative of `from`, the place of its target, or `nowhere`.
    std::vector<std::uint32_t> pair_alternatives(const Node& from, const Node& to);
    void match_alternatives(FieldMapping& mapping);
    FieldMapping match_entry(const Node& from_map, const Node& to_map);
    void match_leaf(FieldMapping& mapping);
    std::optional<LossList::Index> add_loss(const Node& from, const std::string& rest,
                                            LossList::Odds odds);
    std::optional<LossList::Index> add_misfit(const Node& from, const Node& to);

    const Terms* terms_;
    LossList* losses_;
    std::vector<const Node*> excused_;
    /// How many of the nodes being matched are excused.
    int excused_depth_ = 0;
    std::vector<std::pair<std::string, std::string>> guesses_;
};

} // namespace entangle::mapping
