#include "schema/description.hpp"

#include <map>

namespace entangle::schema {
namespace {

using std::to_string;

/// One thing about a schema that two sides must agree on.
struct Fact {
    /// What the fact is about: by ids and field numbers, and by names.
    std::string key;
    std::string label;
    std::string text;
};
using Facts = std::vector<Fact>;

struct Described {
    Facts facts;
    std::string where;
};

std::string range_text(const wire::Scalar& scalar) {
    const auto low = static_cast<std::uint64_t>(scalar.low);
    const auto text = [&](std::uint64_t end) {
        const auto with_sign = static_cast<std::int64_t>(end);
        if (scalar.kind == wire::Scalar::Kind::stepped) {
            return wire::shortest_text(static_cast<double>(with_sign) / scalar.steps_per_unit);
        }
        return scalar.is_signed ? to_string(with_sign) : to_string(end);
    };
    return " from " + text(low) + " to " + text(low + scalar.span);
}

std::string scalar_text(const wire::Scalar& scalar) {
    using Kind = wire::Scalar::Kind;
    switch (scalar.kind) {
    case Kind::boolean:
        return "a bool";
    case Kind::integer:
        return (scalar.bounded ? "an integer" : "any integer") + range_text(scalar);
    case Kind::exact:
        return "an exact float of " + to_string(scalar.bytes * 8) + " bits";
    case Kind::stepped:
        return "a float with precision " + wire::shortest_text(static_cast<float>(scalar.step)) +
               (scalar.bounded ? range_text(scalar) : "");
    case Kind::angle:
        return "an angle of " + to_string(scalar.bits) + " bits";
    default:
        return "a rotation of " + to_string(scalar.bits) + " bits";
    }
}

std::string behaviour_text(const detail::Behaviour& behaviour) {
    const std::array<std::pair<bool, const char*>, 11> traits{{
        {behaviour.audience == Audience::owner, ", owner only"},
        {behaviour.audience == Audience::others, ", except owner"},
        {behaviour.once, ", sent once"},
        {behaviour.predicted, ", predicted"},
        {behaviour.interpolated, ", interpolated"},
        {behaviour.singleton, ", singleton"},
        {behaviour.waits, ", waits for references"},
        {!behaviour.reliable, ", unreliable"},
        {!behaviour.ordered, ", unordered"},
        {behaviour.on_timeline, ", on the timeline"},
        {!behaviour.repeats, ", never repeated"},
    }};
    std::string text;
    for (const auto& [holds, words] : traits) {
        text += holds ? words : "";
    }
    return text;
}

void describe_children(Facts& facts, const Node& node, const std::string& key) {
    for (std::size_t index = 0; const Node& child : node.children) {
        const std::string child_key = key + "/" + to_string(index++);
        facts.push_back({child_key, child.path, describe(child)});
        describe_children(facts, child, child_key);
    }
}

void describe_types(Facts& facts, const std::vector<Type>& types, const std::string& what) {
    for (const Type& type : types) {
        const std::string key = what + " " + to_string(type.id);
        facts.push_back({key, type.name + " (" + key + ")",
                         describe(type.root) + behaviour_text(type.behaviour) +
                             (type.version != 1 ? ", of version " + to_string(type.version) : "")});
        describe_children(facts, type.root, key);
    }
}

void describe_archetype(Facts& facts, const Archetype& archetype, const Catalog& catalog) {
    const std::string key = "archetype " + to_string(archetype.id.value);
    facts.push_back({key, archetype.name + " (" + key + ")",
                     "version " + to_string(archetype.settings.version) +
                         (archetype.settings.freeze_out_of_view ? ", frozen out of view" : "")});
    for (const Listing& listing : archetype.listings) {
        const Type& type = catalog.components[listing.component];
        facts.push_back({key + "/" + to_string(type.id), archetype.name + "'s " + type.name,
                         std::string{listing.optional ? "optional and " : ""} +
                             (listing.once ? "sent at spawn" : "sent as updates")});
    }
}

/// Reports the facts of `side` that `other` lacks and, with `changes`, those that differ.
void compare_sides(std::vector<std::string>& found, const Described& side, const Described& other,
                   bool changes) {
    std::map<std::string_view, const Fact*> theirs;
    for (const Fact& fact : other.facts) {
        theirs.emplace(fact.key, &fact);
    }
    for (const Fact& fact : side.facts) {
        const auto match = theirs.find(fact.key);
        const std::size_t slash = fact.key.rfind('/');
        const bool lacks_parent =
            slash != std::string::npos && !theirs.contains(fact.key.substr(0, slash));
        if (match == theirs.end() ? !lacks_parent : changes && match->second->text != fact.text) {
            found.push_back(plain_text(fact.label) + " is " + fact.text + " " + side.where +
                            ", but " + (match == theirs.end() ? "missing" : match->second->text) +
                            " " + other.where);
        }
    }
}

Facts facts_of(const Catalog& catalog) {
    Facts facts{{"rate", "the tick rate", to_string(catalog.tick_rate)}};
    describe_types(facts, catalog.components, "component");
    describe_types(facts, catalog.messages, "message");
    describe_types(facts, catalog.inputs, "input");
    for (const Archetype& archetype : catalog.archetypes) {
        if (!archetype.local && archetype.id != no_archetype) {
            describe_archetype(facts, archetype, catalog);
        }
    }
    return facts;
}

} // namespace

std::string describe(const Node& node) {
    const std::string count = to_string(node.count);
    switch (node.kind) {
    case Node::Kind::scalar:
        return scalar_text(node.scalar);
    case Node::Kind::reference:
        return "an entity";
    case Node::Kind::text:
        return "a string of up to " + count + " bytes";
    case Node::Kind::list:
        return "a vector of up to " + count;
    case Node::Kind::optional:
        return "an optional";
    case Node::Kind::array:
        return "an array of " + count;
    case Node::Kind::group:
        return "a struct";
    case Node::Kind::set:
        return "a set of up to " + count;
    case Node::Kind::map:
        return "a map of up to " + count;
    case Node::Kind::variant:
        return "a variant of " + count;
    default:
        return "serialized in version " + to_string(node.version) + ", up to " + count + " bytes";
    }
}

std::vector<std::string> differences(const Side& first, const Side& second) {
    const Described one{facts_of(*first.catalog), first.where};
    const Described other{facts_of(*second.catalog), second.where};
    std::vector<std::string> found;
    compare_sides(found, one, other, true);
    compare_sides(found, other, one, false);
    return found;
}

std::string plain_text(std::string_view name) {
    std::string text{wire::clip(name, 200)};
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        // In UTF-8, the second set of control characters is 0xC2 and then 0x80 to 0x9F.
        if (at > 0 && text[at - 1] == '\xC2' && byte >> 5U == 4) {
            text[at - 1] = text[at] = '?';
        }
        text[at] = byte < 0x20 || byte == 0x7F ? '?' : text[at];
    }
    return text;
}

std::string and_more(std::size_t count) {
    return count > 1 ? " (and " + to_string(count - 1) + " more)" : "";
}

} // namespace entangle::schema
