#include "tools/commands.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace entangle::tools {
namespace {

using recording::Record;
using recording::Word;
using schema::Node;

/// A JSON string in ASCII. What is not UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_ref(NetRef ref) {
    if (!ref) {
        return ref == schema::hidden_ref ? R"("hidden")" : "null";
    }
    return fmt::format(R"("{}/{}")", to_number(ref.id), to_number(ref.epoch));
}

std::string json_client(ClientId client) {
    return client == ClientId::none ? "null" : fmt::to_string(to_number(client));
}

/// Names need not differ, but keys must; so a repeated name gets its id.
std::vector<std::string> keys_of(const std::vector<schema::Type>& types) {
    std::map<std::string_view, int> uses;
    for (const schema::Type& type : types) {
        ++uses[type.name];
    }
    std::vector<std::string> keys;
    keys.reserve(types.size());
    for (const schema::Type& type : types) {
        keys.push_back(json_string(uses[type.name] > 1 ? fmt::format("{}#{}", type.name, type.id)
                                                       : type.name));
    }
    return keys;
}

/// Appends the visited value to a line, as JSON.
class JsonValue final : public recording::WordVisitor {
public:
    explicit JsonValue(std::string& line) : line_{&line} {}

    void number(const Node& node, const wire::Lane* lanes) override {
        // Only a forged schema can give "inf" or "nan".
        const std::string text = node.scalar.to_text(lanes);
        *line_ += text.find('n') == std::string::npos ? text : "null";
    }

    void reference(NetRef ref) override { *line_ += json_ref(ref); }

    void bytes(const Node& node, std::optional<std::span<const Word>> bytes) override {
        if (!bytes) {
            *line_ += "null";
        } else if (node.kind == Node::Kind::custom) {
            *line_ += fmt::format(R"("{:02x}")", fmt::join(*bytes, ""));
        } else {
            std::string text(bytes->size(), ' ');
            std::ranges::transform(*bytes, text.begin(),
                                   [](Word byte) { return static_cast<char>(byte); });
            *line_ += json_string(text);
        }
    }

    void open(const Node& node, std::size_t members) override {
        if (node.kind == Node::Kind::optional) {
            *line_ += members == 0 ? "null" : "";
        } else if (node.kind == Node::Kind::variant) {
            *line_ += fmt::format(R"({{"index":{},"value":)", members);
        } else {
            *line_ += node.kind == Node::Kind::group ? '{' : '[';
        }
    }

    void member(const Node& node, std::size_t index) override {
        *line_ += index > 0 ? "," : "";
        if (node.kind == Node::Kind::group) {
            const auto [key, is_new] = keys_.try_emplace(&node.children[index]);
            if (is_new) {
                key->second = json_string(node.children[index].path.substr(node.path.size() + 1));
            }
            line_->append(key->second) += ':';
        }
    }

    void close(const Node& node) override {
        if (node.kind != Node::Kind::optional) {
            *line_ += node.is_sequence() ? ']' : '}';
        }
    }

private:
    std::string* line_;
    std::unordered_map<const Node*, std::string> keys_;
};

/// Writes one line of JSON for each record.
class Dumper final : public recording::SnapshotListener {
public:
    Dumper(const schema::Catalog& catalog, std::ostream& out)
        : catalog_{&catalog},
          out_{&out},
          components_{keys_of(catalog.components)},
          messages_{keys_of(catalog.messages)} {}

    /// An entity that was there before the first tick asked for.
    void present(const recording::Entity& entity) {
        std::vector<std::uint32_t> listings;
        for (std::uint32_t listing = 0; listing < entity.values.size(); ++listing) {
            listings.insert(listings.end(), entity.values[listing].empty() ? 0 : 1, listing);
        }
        write("present", {Record::spawn, &entity, entity.owner != ClientId::none, false,
                          entity.frozen, listings});
    }

    void changed(const recording::Change& change) override {
        constexpr std::array names{"", "spawn", "update", "despawn", "leave"};
        write(names.at(static_cast<std::size_t>(change.record)), change);
    }

    void sent(const recording::Message& message) override {
        begin("message");
        line_.append(R"(,"type":)") += messages_[message.type->index];
        line_ += message.to == ClientId::none ? "" : R"(,"to":)" + json_client(message.to);
        line_ += R"(,"value":)";
        visit(message.type->root, message.words, value_);
        *out_ << line_ << "}\n";
    }

    Tick tick{};

private:
    void begin(std::string_view event) {
        line_ = fmt::format(R"({{"tick":{},"event":"{}")", static_cast<std::int64_t>(tick), event);
    }

    void write(std::string_view event, const recording::Change& change) {
        const recording::Entity& entity = *change.entity;
        begin(event);
        line_ += fmt::format(R"(,"entity":{},"archetype":{})", json_ref(entity.ref),
                             json_string(entity.archetype->name));
        line_ += change.owner_changed ? R"(,"owner":)" + json_client(entity.owner) : "";
        line_ += change.teleported ? R"(,"teleported":true)" : "";
        line_ += change.frozen_changed ? fmt::format(R"(,"frozen":{})", entity.frozen) : "";
        for (const std::uint32_t listing : change.listings) {
            const std::uint32_t component = entity.archetype->listings[listing].component;
            line_ += listing == change.listings.front() ? R"(,"components":{)" : ",";
            line_.append(components_[component]) += ':';
            if (entity.values[listing].empty()) {
                line_ += "null";
            } else {
                visit(catalog_->components[component].root, entity.values[listing], value_);
            }
        }
        *out_ << line_ << (change.listings.empty() ? "}\n" : "}}\n");
    }

    const schema::Catalog* catalog_;
    std::ostream* out_;
    std::vector<std::string> components_;
    std::vector<std::string> messages_;
    std::string line_;
    JsonValue value_{line_};
};

} // namespace

void dump(Reader& reader, TickRange ticks, std::ostream& out, const Progress& progress) {
    Dumper dumper{reader.catalog(), out};
    reader.seek(Tick{ticks.from});
    dumper.tick = std::min(Tick{ticks.from} - 1, reader.last_tick());
    for (const auto& [id, entity] : reader.entities()) {
        dumper.present(entity);
    }
    for (auto tick = reader.upcoming(); tick && *tick <= Tick{ticks.to} && out;
         tick = reader.upcoming()) {
        dumper.tick = *tick;
        reader.read(dumper);
        progress(share_before(*tick, reader));
    }
    progress(1);
}

} // namespace entangle::tools
