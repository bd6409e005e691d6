// `info` and `dump` for saves and exports.

#include "schema/value/value_checker.hpp"
#include "tools/commands.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace entangle::tools {
namespace {

using migration::Archive;
using migration::SavedColumn;
using schema::Node;
using Json = nlohmann::ordered_json;

Json json_of(NetRef ref) {
    return ref ? Json(fmt::format("{}/{}", to_number(ref.id), to_number(ref.epoch))) : Json{};
}

/// Reads one sound value in full.
class JsonReader {
public:
    explicit JsonReader(const schema::Value& value) : in_{value.bits.bytes()}, refs_{value.refs} {}

    Json read(const Node& node) {
        switch (node.kind) {
        case Node::Kind::scalar:
            return number(node);
        case Node::Kind::reference:
            return json_of(std::exchange(refs_, refs_.subspan(1)).front());
        case Node::Kind::text:
        case Node::Kind::custom:
            return bytes(node);
        case Node::Kind::variant: {
            const std::size_t index = schema::get_alternative(in_, node);
            return {{"index", index}, {"value", read(node.children[index])}};
        }
        case Node::Kind::group: {
            Json members = Json::object();
            for (const Node& child : node.children) {
                members[std::string{node.name_of(child)}] = read(child);
            }
            return members;
        }
        default:
            return sequence(node);
        }
    }

private:
    Json number(const Node& node) {
        const unsigned parts = schema::full_parts(node.scalar, schema::Fidelity::full);
        Json reals = Json::array();
        for (unsigned part = 0; part < parts; ++part) {
            const auto real = std::bit_cast<double>(wire::get_wide(in_, 64));
            // A float prints with no more digits than it has.
            const auto narrow = static_cast<float>(real);
            reals.push_back(node.scalar.bytes == sizeof narrow && std::isnormal(narrow)
                                ? std::stod(wire::shortest_text(narrow))
                                : real);
        }
        return parts == 0   ? Json::parse(node.scalar.to_text(schema::get_lanes(in_, node).data()))
               : parts == 1 ? reals[0]
                            : reals;
    }

    Json bytes(const Node& node) {
        const bool is_present = node.kind == Node::Kind::text || in_.flag();
        std::vector<unsigned char> held(schema::get_length(in_, node.count));
        in_.get_bytes(std::as_writable_bytes(std::span{held}));
        if (node.kind == Node::Kind::text) {
            return std::string{held.begin(), held.end()};
        }
        return is_present ? Json(fmt::format("{:02x}", fmt::join(held, ""))) : Json{};
    }

    Json sequence(const Node& node) {
        const std::size_t size = schema::get_size(in_, node);
        if (node.kind == Node::Kind::optional) {
            return size == 0 ? Json{} : read(node.children[0]);
        }
        // A few bits can stand for millions of elements that hold nothing.
        if (node.children[0].fixed == schema::Extent{}) {
            return {{"empty elements", size}};
        }
        Json elements = Json::array();
        for (std::size_t index = 0; index < size; ++index) {
            elements.push_back(read(node.children[0]));
        }
        return elements;
    }

    wire::BitReader in_;
    std::span<const NetRef> refs_;
};

} // namespace

void print_info(const OpenedSave& save, std::ostream& out) {
    const Archive& archive = save.archive;
    print_row(out, "holds", archive.world ? "a saved world" : "some saved or exported entities");
    print_row(out, "file", fmt::format("{} bytes, format {}", save.bytes, save.version));
    print_row(out, "schema", fmt::format("{:016x}: {} Hz", archive.schema_hash, archive.tick_rate));
    print_row(out, "tick", fmt::to_string(to_number(archive.tick)));
    print_row(out, "entities", fmt::to_string(archive.entities.size()));
    std::map<const schema::Archetype*, std::size_t> counts;
    for (const migration::SavedEntity& entity : archive.entities) {
        ++counts[entity.lineage.archetype];
    }
    for (const auto& [archetype, count] : counts) {
        print_row(out, "", fmt::format("{:>8} of {}", count, printable(archetype->name)));
    }
    for (const auto* columns : {&archive.components, &archive.rules}) {
        for (const SavedColumn& column : *columns) {
            print_row(out, "",
                      fmt::format("{:>8} with {}, in {} bytes", column.holders.size(),
                                  printable(column.type->name), column.values.bytes().size()));
        }
    }
}

void dump(const OpenedSave& save, std::ostream& out) {
    const Archive& archive = save.archive;
    // The file goes component by component, and the dump entity by entity.
    struct Place {
        std::uint32_t holder = 0;
        const SavedColumn* column = nullptr;
        std::size_t bit = 0;
    };
    std::vector<Place> places;
    for (const auto* columns : {&archive.components, &archive.rules}) {
        for (const SavedColumn& column : *columns) {
            wire::BitReader in{column.values.bytes()};
            for (const std::uint32_t holder : column.holders) {
                places.push_back({holder, &column, in.position()});
                schema::skip_refs(in,
                                  schema::skip_bits(column.type->root, in, schema::Fidelity::full));
            }
        }
    }
    const auto key_of = [](const Place& place) {
        const schema::Type& type = *place.column->type;
        return std::tuple{place.holder, type.category, type.id, std::string_view{type.name}};
    };
    std::ranges::sort(places, {}, key_of);

    schema::ValueChecker checker{schema::Fidelity::full};
    schema::Value value;
    auto next = places.begin();
    for (std::uint32_t holder = 0; holder < archive.entities.size() && out; ++holder) {
        Json components = Json::object();
        for (; next != places.end() && next->holder == holder; ++next) {
            const schema::Type& type = *next->column->type;
            wire::BitReader in{next->column->values.bytes(), next->bit};
            checker.read(type.root, in, value);
            components[components.contains(type.name) ? fmt::format("{}#{}", type.name, type.id)
                                                      : type.name] =
                JsonReader{value}.read(type.root);
        }
        const auto& [ref, lineage] = archive.entities[holder];
        const Json line{{"entity", json_of(ref)},
                        {"archetype", lineage.archetype->name},
                        {"components", std::move(components)}};
        out << line.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
    }
}

} // namespace entangle::tools
