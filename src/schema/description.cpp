// The wording of every fact here feeds the schema hash, and must never change.

#include "schema/description.hpp"

#include <map>

namespace entangle::schema {
namespace {

using std::to_string;

std::string range_text(const wire::Scalar& scalar) {
    const auto low = static_cast<std::uint64_t>(scalar.low);
    const bool is_signed = scalar.is_signed || scalar.kind == wire::Scalar::Kind::stepped;
    const auto text = [&](std::uint64_t end) {
        return is_signed ? to_string(static_cast<std::int64_t>(end)) : to_string(end);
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
               (scalar.bounded ? ", in steps" + range_text(scalar) : "");
    case Kind::angle:
        return "an angle of " + to_string(scalar.bits) + " bits";
    default:
        return "a rotation of " + to_string(scalar.bits) + " bits";
    }
}

std::string node_text(const Node& node) {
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

void describe_children(Description& facts, const Node& node, const std::string& key) {
    for (std::size_t index = 0; const Node& child : node.children) {
        const std::string child_key = key + "/" + to_string(index++);
        facts.push_back({child_key, child.path, node_text(child)});
        describe_children(facts, child, child_key);
    }
}

void describe_types(Description& facts, const std::vector<Type>& types, const std::string& what) {
    for (const Type& type : types) {
        const std::string key = what + " " + to_string(type.id);
        facts.push_back({key, type.name + " (" + key + ")",
                         node_text(type.root) + behaviour_text(type.behaviour)});
        describe_children(facts, type.root, key);
    }
}

void describe_archetype(Description& facts, const Archetype& archetype, const Catalog& catalog) {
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
void compare_sides(std::vector<std::string>& found, Side side, Side other, bool changes) {
    std::map<std::string_view, const Fact*> theirs;
    for (const Fact& fact : *other.description) {
        theirs.emplace(fact.key, &fact);
    }
    for (const Fact& fact : *side.description) {
        const auto match = theirs.find(fact.key);
        const std::size_t slash = fact.key.rfind('/');
        const bool lacks_parent =
            slash != std::string::npos && !theirs.contains(fact.key.substr(0, slash));
        if (match == theirs.end() ? !lacks_parent : changes && match->second->text != fact.text) {
            found.push_back(fact.label + " is " + fact.text + " " + std::string{side.where} +
                            ", but " + (match == theirs.end() ? "missing" : match->second->text) +
                            " " + std::string{other.where});
        }
    }
}

} // namespace

Description describe(const Catalog& catalog) {
    Description facts{{"rate", "the tick rate", to_string(catalog.tick_rate)}};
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

std::uint64_t hash_of(const Description& description) {
    std::string text;
    for (const Fact& fact : description) {
        text += fact.key + "=" + fact.text + "\n";
    }
    return wire::fingerprint(wire::bytes_of(text));
}

void write(wire::BitWriter& out, const Description& description) {
    wire::put_count(out, description.size());
    for (const Fact& fact : description) {
        for (const std::string* text : {&fact.key, &fact.label, &fact.text}) {
            wire::put_blob(out, wire::bytes_of(*text));
        }
    }
}

Description read_description(wire::BitReader& in) {
    // No real fact is shorter than this, which keeps a lying count from claiming much memory.
    constexpr std::size_t min_fact_bits = 96;
    Description description(wire::get_count(in, in.remaining() / min_fact_bits));
    for (Fact& fact : description) {
        for (std::string* text : {&fact.key, &fact.label, &fact.text}) {
            *text = wire::get_blob<std::string>(in);
        }
    }
    return description;
}

std::vector<std::string> differences(Side first, Side second) {
    std::vector<std::string> found;
    compare_sides(found, first, second, true);
    compare_sides(found, second, first, false);
    return found;
}

std::string summarise(const std::vector<std::string>& differences) {
    const std::size_t more = differences.size() - 1;
    return differences.front() + (more > 0 ? " (and " + to_string(more) + " more)" : "");
}

} // namespace entangle::schema
