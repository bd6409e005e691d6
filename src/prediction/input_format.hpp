#pragma once

// The payload of a client's packet, as docs/protocol.md describes it.

#include "base/ring.hpp"
#include "schema/value.hpp"
#include "world/population.hpp"

namespace entangle::prediction {

inline constexpr unsigned input_tick_bits = 16;
/// The most ticks that one packet repeats.
inline constexpr std::uint32_t max_input_ticks = 32;
/// How far the view was behind an input's tick is sent in these parts of a tick.
inline constexpr double lag_units_per_tick = 64;
inline constexpr std::uint32_t max_lag_units = 1U << 20U;

/// A client's payload, read but not yet acted on.
struct InputPacket {
    struct Entry {
        NetRef ref;
        const schema::Type* type = nullptr;
        Tick tick{};
        /// How many ticks the view was behind.
        double lag = 0;
        /// Its place in `values`.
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

/// The registered type of an input that the game gives to an entity, if both exist.
Result<const schema::Type*> check_input(const world::Population& population, entt::entity entity,
                                        detail::AnyValue input);

} // namespace entangle::prediction
