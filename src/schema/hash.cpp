// The hash is taken over a text that release 1.0 fixed. Nobody reads that text, and not a character
// of it may change. What is new adds to it only where a game uses it.

#include "schema/hash.hpp"

namespace entangle::schema {
namespace {

using std::to_string;
using wire::Scalar;

/// What stands before and after a node's count, by its kind. With nothing after, it has no count.
constexpr std::array<std::pair<const char*, const char*>, 11> node_words{{
    {"", nullptr},
    {"an entity", nullptr},
    {"a string of up to ", " bytes"},
    {"a vector of up to ", ""},
    {"an optional", nullptr},
    {"an array of ", ""},
    {"a struct", nullptr},
    {", up to ", " bytes"},
    {"a set of up to ", ""},
    {"a map of up to ", ""},
    {"a variant of ", ""},
}};

class HashedText {
public:
    explicit HashedText(const Catalog& catalog) {
        text_ = "rate=" + to_string(catalog.tick_rate) + "\n";
        add_types("component ", catalog.components);
        add_types("message ", catalog.messages);
        add_types("input ", catalog.inputs);
        for (const Archetype& archetype : catalog.archetypes) {
            if (!archetype.local && archetype.id != no_archetype) {
                add_archetype(archetype, catalog);
            }
        }
    }

    [[nodiscard]] std::uint64_t hash() const { return wire::fingerprint(wire::bytes_of(text_)); }
    [[nodiscard]] std::uint64_t signature() const {
        return wire::fingerprint(wire::bytes_of(to_string(hash()) + names_));
    }

private:
    void add_if(bool condition, std::string_view words) { text_ += condition ? words : ""; }

    void add_range(const Scalar& scalar, bool is_signed) {
        const auto low = static_cast<std::uint64_t>(scalar.low);
        for (const auto& [words, end] : {std::pair{" from ", low}, {" to ", low + scalar.span}}) {
            text_ += words;
            text_ += is_signed ? to_string(static_cast<std::int64_t>(end)) : to_string(end);
        }
    }

    void add_scalar(const Scalar& scalar) {
        add_if(scalar.kind == Scalar::Kind::boolean, "a bool");
        add_if(scalar.kind == Scalar::Kind::angle, "an angle of ");
        add_if(scalar.kind == Scalar::Kind::rotation, "a rotation of ");
        add_if(scalar.kind >= Scalar::Kind::angle, to_string(scalar.bits) + " bits");
        add_if(scalar.kind == Scalar::Kind::exact,
               "an exact float of " + to_string(scalar.bytes * 8) + " bits");
        if (scalar.kind == Scalar::Kind::integer) {
            text_ += scalar.bounded ? "an integer" : "any integer";
            add_range(scalar, scalar.is_signed);
        } else if (scalar.kind == Scalar::Kind::stepped) {
            text_ +=
                "a float with precision " + wire::shortest_text(static_cast<float>(scalar.step));
            if (scalar.bounded) {
                text_ += ", in steps";
                add_range(scalar, true);
            }
        }
    }

    void add_node(const std::string& key, const Node& node) {
        text_ += key + "=";
        if (node.kind == Node::Kind::scalar) {
            add_scalar(node.scalar);
        }
        add_if(node.kind == Node::Kind::custom, "serialized in version " + to_string(node.version));
        const auto [before, after] = node_words.at(static_cast<std::size_t>(node.kind));
        text_ += after != nullptr ? before + to_string(node.count) + after : before;
    }

    void add_children(const std::string& key, const Node& node) {
        for (std::size_t index = 0; const Node& child : node.children) {
            const std::string child_key = key + "/" + to_string(index++);
            add_node(child_key, child);
            add_if(child.type_version != 1, ", version " + to_string(child.type_version));
            text_ += "\n";
            names_.append(child.path, node.path.size()) +=
                child.type_names.empty() ? "\n" : " " + child.type_names[0] + "\n";
            add_children(child_key, child);
        }
    }

    void add_types(const std::string& what, const std::vector<Type>& types) {
        for (const Type& type : types) {
            const detail::Behaviour& is = type.behaviour;
            add_node(what + to_string(type.id), type.root);
            add_if(is.audience == Audience::owner, ", owner only");
            add_if(is.audience == Audience::others, ", except owner");
            add_if(is.once, ", sent once");
            add_if(is.predicted, ", predicted");
            add_if(is.interpolated, ", interpolated");
            add_if(is.singleton, ", singleton");
            add_if(is.waits, ", waits for references");
            add_if(!is.reliable, ", unreliable");
            add_if(!is.ordered, ", unordered");
            add_if(is.on_timeline, ", on the timeline");
            add_if(!is.repeats, ", never repeated");
            add_if(type.version != 1, ", version " + to_string(type.version));
            text_ += "\n";
            add_children(what + to_string(type.id), type.root);
        }
    }

    void add_archetype(const Archetype& archetype, const Catalog& catalog) {
        const std::string key = "archetype " + to_string(archetype.id.value);
        text_ += key + "=version " + to_string(archetype.settings.version);
        text_ += archetype.settings.freeze_out_of_view ? ", frozen out of view\n" : "\n";
        for (const Listing& listing : archetype.listings) {
            text_ += key + "/" + to_string(catalog.components[listing.component].id) + "=";
            add_if(listing.optional, "optional and ");
            text_ += listing.once ? "sent at spawn\n" : "sent as updates\n";
        }
    }

    std::string text_;
    std::string names_;
};

} // namespace

void set_hashes(Catalog& catalog) {
    const HashedText text{catalog};
    catalog.hash = text.hash();
    catalog.signature = text.signature();
}

} // namespace entangle::schema
