#pragma once

// The payload of a client's packet, as docs/protocol.md describes it: a stamp, the ticks that it
// covers and, unless there are none, a list of streams. A stream is one input of one entity.

#include "base/ring.hpp"
#include "schema/value.hpp"

namespace entangle::protocol {

/// A client stamps each packet with its local time, in these parts of a tick. The server reports
/// back the lead: by how much its own next tick, as a stamp, exceeded the client's.
inline constexpr std::int64_t stamps_per_tick = 16;
inline constexpr unsigned stamp_bits = 16;

inline std::uint16_t stamp_of(double ticks) {
    return static_cast<std::uint16_t>(std::llround(ticks * stamps_per_tick));
}

/// A reported lead in ticks. Only its low bits are sent, so `rough` must be within 2,000 ticks.
inline double lead_in_ticks(std::uint16_t lead, double rough) {
    const std::int64_t stamps =
        wire::expand(lead, stamp_bits, std::llround(rough * stamps_per_tick));
    return static_cast<double>(stamps) / stamps_per_tick;
}

inline constexpr unsigned input_tick_bits = 16;
/// The most ticks that one packet repeats.
inline constexpr std::uint32_t max_input_ticks = 32;
/// An input's lag, which is how far the view tick was behind the input's tick, is sent in these
/// parts of a tick.
inline constexpr double lag_units_per_tick = 64;
inline constexpr std::uint32_t max_lag_units = 1U << 20U;

// A client writes its payload with these, in this order. Spans run from the newest tick backwards.
void put_stamp(wire::BitWriter& out, std::optional<std::uint16_t> stamp);
/// With no `lags` there are no ticks, and the payload ends here.
void put_input_ticks(wire::BitWriter& out, Tick newest, std::span<const std::int32_t> lags);
/// `values` may stop short of the payload's `ticks`.
void put_input_stream(wire::BitWriter& out, NetRef ref, const schema::Type& type,
                      std::span<const schema::Value* const> values, std::uint32_t ticks);
inline void put_end_of_inputs(wire::BitWriter& out) {
    out.flag(false);
}

/// A payload with no stamp and no ticks.
inline void put_empty_payload(wire::BitWriter& out) {
    put_stamp(out, std::nullopt);
    put_input_ticks(out, {}, {});
}
inline constexpr std::size_t empty_payload_bits = 2;

/// A client's payload, read but not yet acted on.
struct InputPacket {
    struct Entry {
        NetRef ref;
        const schema::Type* type = nullptr;
        Tick tick{};
        /// How many ticks the client's view tick was behind `tick`.
        double lag = 0;
        /// The input's index in `values`.
        std::size_t value = 0;
    };

    std::optional<std::uint16_t> stamp;
    std::vector<Entry> entries;
    base::Ring<schema::Value> values;

    /// `now` is the server's tick. Fails the reader if the bits make no sense.
    void parse(wire::BitReader& in, const schema::Catalog& catalog, Tick now);

private:
    schema::Codec codec_;
};

} // namespace entangle::protocol
