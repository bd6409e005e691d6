#include "addons/recording/playback_server.hpp"
#include "diagnostics/meter.hpp"
#include "tools/commands.hpp"

#include <entangle/testing.hpp>

#include <fmt/format.h>

namespace entangle::tools {
namespace {

/// A share of the traffic, and its parts.
struct Cost {
    void add(std::initializer_list<std::string_view> path, std::uint64_t more) {
        Cost* cost = this;
        for (const std::string_view step : path) {
            if (!step.empty()) {
                const auto found = std::ranges::find(cost->parts, step, &Cost::name);
                cost = found != cost->parts.end()
                           ? &*found
                           : &cost->parts.emplace_back(Cost{std::string{step}});
                cost->bits += more;
            }
        }
        bits += more;
    }

    std::string name;
    std::uint64_t bits = 0;
    std::vector<Cost> parts;
};

struct Table {
    void print_row(const Cost& cost, std::size_t depth) const {
        const auto bits = static_cast<double>(cost.bits);
        *out << fmt::format("{:12.0f} {:6.1f}% {:9.2f}  {:{}}{}\n", bits / 8,
                            100 * bits / total_bits, bits / 1000 / seconds, "", 2 * depth,
                            printable(cost.name));
    }

    void print_parts(Cost& whole, std::size_t depth) const {
        std::ranges::sort(whole.parts, [](const Cost& a, const Cost& b) {
            return std::tie(b.bits, a.name) < std::tie(a.bits, b.name);
        });
        for (Cost& part : whole.parts) {
            print_row(part, depth);
            print_parts(part, depth + 1);
        }
    }

    std::ostream* out;
    double total_bits;
    double seconds;
};

Cost break_down(const Traffic& traffic) {
    Cost total{"total"};
    for (const Traffic::Field& field : traffic.fields) {
        total.add({field.archetype, field.component, field.name}, field.bits);
    }
    for (const Traffic::Item& message : traffic.messages) {
        total.add({"(messages)", message.name}, message.bits);
    }
    for (const Traffic::Item& overhead : traffic.overheads) {
        total.add({"(overhead)", overhead.name}, overhead.bits);
    }
    return total;
}

} // namespace

void profile(Reader& reader, Duration round_trip, std::ostream& out, const Progress& progress) {
    if (!reader.upcoming()) {
        return;
    }
    MemoryNetwork network;
    const std::unique_ptr<Transport> end = network.client();
    FaultyTransport link{*end};
    recording::PlaybackServer playback{reader, network.server(), reader.first_tick(),
                                       reader.first_tick()};
    const auto schema =
        detail::Access::make<Schema>(std::make_shared<schema::Catalog>(reader.catalog()));
    testing::LoadClient client{schema, link, {.timeout = std::chrono::hours{1}}};
    while (!playback.listen()) {
        client.update(playback.now());
    }
    const TrafficMeter meter = detail::Meter::start(schema, playback.scopes(), playback.session());
    link.faults() = LinkFaults::symmetric(round_trip);
    std::int64_t snapshots = 0;
    for (; reader.upcoming(); ++snapshots) {
        playback.skip_outage();
        playback.play();
        client.update(playback.now());
        progress(share_before(playback.tick(), reader));
    }
    progress(1);

    Cost total = break_down(meter.read());
    const Table table{&out, static_cast<double>(total.bits),
                      static_cast<double>(snapshots * reader.ticks_per_snapshot()) /
                          reader.catalog().tick_rate};
    out << fmt::format("One client that sees all, for {:.1f} s at a round trip of {} ms:\n\n"
                       "{:>12} {:>7} {:>9}\n",
                       table.seconds, round_trip / std::chrono::milliseconds{1}, "bytes", "share",
                       "kbit/s");
    table.print_parts(total, 0);
    table.print_row(total, 0);
}

} // namespace entangle::tools
