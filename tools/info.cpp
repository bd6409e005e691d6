#include "tools/commands.hpp"

#include <fmt/format.h>

namespace entangle::tools {
namespace {

/// Counts what a recording holds.
struct Totals final : recording::SnapshotListener {
    void changed(const recording::Change& change) override {
        spawns += change.record == recording::Record::spawn ? 1 : 0;
    }
    void sent(const recording::Message& /*message*/) override { ++messages; }

    std::uint64_t snapshots = 0;
    std::uint64_t spawns = 0;
    std::uint64_t messages = 0;
    std::size_t most_entities = 0;
};

std::string source_of(const Reader& reader) {
    switch (reader.source()) {
    case recording::Source::server:
        return "a server's recording, with all that was hidden from players";
    case recording::Source::client:
        return reader.client() == ClientId::none
                   ? "a client's recording"
                   : fmt::format("a recording of what client {} received",
                                 static_cast<std::uint32_t>(reader.client()));
    default:
        return "a schema alone";
    }
}

} // namespace

void print_row(std::ostream& out, std::string_view name, std::string_view text) {
    out << fmt::format("{:10}{}\n", name, text);
}

void print_info(Reader& reader, std::ostream& out, const Progress& progress) {
    Totals totals;
    while (const std::optional<Tick> tick = reader.upcoming()) {
        reader.read(totals);
        ++totals.snapshots;
        totals.most_entities = std::max(totals.most_entities, reader.entities().size());
        progress(share_before(*tick, reader));
    }
    progress(1);

    const schema::Catalog& catalog = reader.catalog();
    const auto row = [&](std::string_view name, const std::string& text) {
        print_row(out, name, text);
    };
    row("holds", source_of(reader));
    row("file", fmt::format("{} bytes, format {}, from a build with protocol {}",
                            reader.file_bytes(), reader.version(), reader.protocol()));
    row("schema",
        fmt::format("{:016x}: {} Hz; components {}, archetypes {}, messages {}, inputs {}",
                    catalog.hash, catalog.tick_rate, catalog.components.size(),
                    catalog.sent_archetypes - 1, catalog.messages.size(), catalog.inputs.size()));
    if (totals.snapshots > 0) {
        const std::int64_t ticks =
            reader.last_tick() - reader.first_tick() + reader.ticks_per_snapshot();
        const std::int64_t missed =
            ticks / reader.ticks_per_snapshot() - static_cast<std::int64_t>(totals.snapshots);
        row("ticks",
            fmt::format("{} to {}, {:.1f} s", static_cast<std::int64_t>(reader.first_tick()),
                        static_cast<std::int64_t>(reader.last_tick()),
                        static_cast<double>(ticks) / catalog.tick_rate));
        row("frames", fmt::format("{}{}", totals.snapshots,
                                  missed > 0 ? fmt::format(", and {} not received", missed) : ""));
        row("entities",
            fmt::format("{} spawns, at most {} at once", totals.spawns, totals.most_entities));
        row("messages", fmt::to_string(totals.messages));
    } else if (reader.source() != recording::Source::nothing) {
        row("frames", "0");
    }
}

} // namespace entangle::tools
