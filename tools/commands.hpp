#pragma once

// The subcommands of `entangle`, on files that are already open. After `print_info`, `dump` or
// `profile`, the reader's status tells whether the recording was whole.

#include "addons/recording/reader.hpp"
#include "migration/archive/archive.hpp"

#include <ostream>

namespace entangle::tools {

using recording::Reader;

/// Receives the share of the work that is done, from 0 to 1.
using Progress = std::function<void(double share)>;

/// The ticks to dump, with both ends included.
struct TickRange {
    std::int64_t from = 0;
    std::int64_t to = std::numeric_limits<std::int64_t>::max();
};

void print_info(Reader& reader, std::ostream& out, const Progress& progress);
void dump(Reader& reader, TickRange ticks, std::ostream& out, const Progress& progress);
void profile(Reader& reader, Duration round_trip, std::ostream& out, const Progress& progress);
/// Returns whether the builds that wrote the two files could play together as they are.
bool diff_schemas(const Reader& first, const Reader& second, std::ostream& out);

/// A save or an export.
struct OpenedSave {
    migration::Archive archive;
    std::size_t bytes = 0;
    std::uint32_t version = 0;
};

void print_info(const OpenedSave& save, std::ostream& out);
void dump(const OpenedSave& save, std::ostream& out);
/// Lists what the build that wrote a schema file would lose of the save. Returns whether that is
/// nothing.
Result<bool> try_load(OpenedSave save, const Reader& build, std::size_t max_bytes,
                      std::ostream& out);

/// A line of `info`.
void print_row(std::ostream& out, std::string_view name, std::string_view text);

/// The text with control characters escaped, so that a terminal shows them and does not obey them.
[[nodiscard]] std::string printable(std::string_view text);

/// How much of the recording lies before `tick`.
inline double share_before(Tick tick, const Reader& reader) {
    return static_cast<double>(tick - reader.first_tick()) /
           static_cast<double>(std::max<std::int64_t>(reader.last_tick() - reader.first_tick(), 1));
}

} // namespace entangle::tools
