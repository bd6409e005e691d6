#pragma once

// The subcommands of `entangle`, on files that are already open. After `print_info`, `dump` or
// `profile`, the reader's status tells whether the recording was whole.

#include "addons/recording/reader.hpp"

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
/// Returns whether the builds that wrote the two files could play together.
bool diff_schemas(const Reader& first, const Reader& second, std::ostream& out);

/// The text with control characters escaped, so that a terminal shows them and does not obey them.
[[nodiscard]] std::string printable(std::string_view text);

/// How much of the recording lies before `tick`.
inline double share_before(Tick tick, const Reader& reader) {
    return static_cast<double>(tick - reader.first_tick()) /
           static_cast<double>(std::max<std::int64_t>(reader.last_tick() - reader.first_tick(), 1));
}

} // namespace entangle::tools
