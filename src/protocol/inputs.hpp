#pragma once

// The payload of a client's packet, as docs/protocol.md describes it: a stamp, a list of commands,
// the ticks that it covers and, unless there are none, a list of streams. A stream is one input of
// one entity.

#include "base/ring.hpp"
#include "schema/value/codec.hpp"

namespace entangle::protocol {

/// A client stamps each packet with its local time, in these parts of a tick. The server reports
/// back the lead: by how much its own next tick, as a stamp, exceeded the client's.
inline constexpr std::int64_t stamps_per_tick = 16;
inline constexpr unsigned stamp_bits = 16;

inline std::uint16_t stamp_of(double ticks) {
    return static_cast<std::uint16_t>(std::llround(ticks * stamps_per_tick));
}

/// A reported lead in ticks. Only its low bits are sent, so `least`, the lead of a link with no
/// delay, must be less than 4,000 ticks below it.
inline double lead_in_ticks(std::uint16_t lead, double least) {
    const std::int64_t middle = std::llround((least + 2000) * stamps_per_tick);
    return static_cast<double>(wire::expand(lead, stamp_bits, middle)) / stamps_per_tick;
}

/// The most ticks that one packet holds: those of three frames, at 10 frames a second.
inline std::uint32_t max_input_ticks(const schema::Catalog& catalog) {
    return std::max(catalog.tick_rate / 3, 32U);
}

/// What a player was looking at when giving an input.
struct Sight {
    /// The view tick.
    double tick = 0;
    /// The tick at which predicted entities were drawn. It is sent only by a client that predicts
    /// an entity which it does not own.
    std::optional<double> predicted_tick;
    /// The switches of `SmoothingSettings`.
    bool predicts = true;
    bool interpolates = true;

    /// The sight as the wire carries it with an input for that tick.
    [[nodiscard]] Sight rounded_for(Tick input) const;
    /// The sight of a player who is as far behind, this many ticks later.
    [[nodiscard]] Sight later_by(std::int64_t ticks) const;
    bool operator==(const Sight&) const = default;
};

/// What a client tells the server reliably and in order. It repeats a command in its packets until
/// one of them is acknowledged, so a loss costs the time to the next packet and not a round trip.
struct Command {
    /// A `press` is an input in which some press field is set. The others ask that an entity which
    /// the client does not own be sent, or no longer be sent, with those that it predicts.
    enum class Kind : std::uint8_t { press, predict, stop_predicting };

    Kind kind{};
    NetRef ref;
    // Of a press.
    const schema::Type* type = nullptr;
    Tick tick{};
    /// How often the client's clock had jumped back. Ticks from before such a jump come again.
    std::uint32_t rewinds = 0;
    Sight sight;
    /// How often the client had given a press for this tick before. It sets the spawns' keys apart.
    std::uint32_t repeats = 0;
};

/// A client sends no command that is this far past its oldest unacknowledged one.
inline constexpr std::size_t command_window = 4096;

// A client writes its payload with these, in this order. Spans run from the newest tick backwards.
void put_stamp(wire::BitWriter& out, std::optional<std::uint16_t> stamp);
/// `previous` is the number of the payload's last command, if it has one. `input` is of a press.
void put_command(wire::BitWriter& out, std::uint64_t number, std::optional<std::uint64_t> previous,
                 const Command& command, const schema::Value& input);
/// Ends the commands. With no `sights` there are no ticks, and the payload ends here.
void put_input_ticks(wire::BitWriter& out, Tick newest, std::uint32_t rewinds,
                     std::span<const Sight> sights);
/// `values` may stop short of the payload's `ticks`.
void put_input_stream(wire::BitWriter& out, NetRef ref, const schema::Type& type,
                      std::span<const schema::Value* const> values, std::uint32_t ticks);
inline void put_end_of_inputs(wire::BitWriter& out) {
    out.flag(false);
}

/// A payload with no stamp, no commands and no ticks.
inline void put_empty_payload(wire::BitWriter& out) {
    put_stamp(out, std::nullopt);
    put_input_ticks(out, {}, 0, {});
}
inline constexpr std::size_t empty_payload_bits = 3;

/// A client's payload, read but not yet acted on.
struct InputPacket {
    struct NumberedCommand : Command {
        /// Only the low bits of the payload's first number are sent; see `number_near`.
        std::int64_t number = 0;
        /// A press's index in `values`.
        std::size_t value = 0;

        [[nodiscard]] std::int64_t number_near(std::int64_t near) const;
    };

    /// One input that holds for `count` ticks, from `age` ticks before the newest backwards.
    struct Run {
        NetRef ref;
        const schema::Type* type = nullptr;
        std::uint32_t age = 0;
        std::uint32_t count = 0;
        /// The input's index in `values`.
        std::size_t value = 0;
    };

    std::optional<std::uint16_t> stamp;
    std::vector<NumberedCommand> commands;
    Tick newest{};
    std::uint32_t rewinds = 0;
    /// By age.
    std::vector<Sight> sights;
    /// A stream's runs follow each other, and its first has age 0.
    std::vector<Run> runs;
    base::Ring<schema::Value> values;
    /// The payload had far more runs than a client may need, and the rest was not read.
    bool is_cut = false;

    /// `now` is the server's tick, and `max_driven` the most entities that a client may drive.
    /// Fails the reader if the bits make no sense.
    void parse(wire::BitReader& in, const schema::Catalog& catalog, Tick now,
               std::size_t max_driven);

private:
    void parse_command(wire::BitReader& in, const schema::Catalog& catalog, Tick now);
    void parse_stream(wire::BitReader& in, const schema::Catalog& catalog);
    std::size_t parse_value(wire::BitReader& in, const schema::Type& type);

    schema::Codec codec_;
};

} // namespace entangle::protocol
