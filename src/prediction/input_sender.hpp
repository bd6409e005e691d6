#pragma once

#include "prediction/input_format.hpp"
#include "world/population.hpp"

namespace entangle::prediction {

/// A client's inputs: sampled each tick, kept for replays, and sent several times over.
class InputSender {
public:
    /// `history` is a power of two.
    InputSender(world::Population& population, std::size_t history);

    /// `view` is the tick that the player is looking at.
    Result<> set(entt::entity entity, detail::AnyValue input, double view, std::size_t max_bytes);
    /// Fixes the inputs of a new tick.
    void sample(Tick tick, double view);
    /// Puts a tick's inputs on their entities.
    void apply(Tick tick);
    /// Writes the ticks from `newest` back to after `confirmed`, as far as they fit.
    void write(wire::BitWriter& out, Tick newest, Tick confirmed, std::size_t max_bits) const;
    [[nodiscard]] bool empty() const { return streams_.empty(); }

private:
    struct Sample {
        std::optional<Tick> tick;
        schema::Value value;
    };

    struct Stream {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        /// Until its first input the server's entity has the component only if the game put it
        /// there.
        bool had_component = false;
        std::optional<Tick> first;
        /// What the game last gave, with the presses that no tick has taken.
        world::Objects latest;
        std::vector<Sample> samples;

        [[nodiscard]] const schema::Value* at(Tick tick) const;
    };

    void encode(const schema::Type& type, const void* input, schema::Value& value);
    [[nodiscard]] bool is_owned(entt::entity entity) const;
    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % lags_.size();
    }
    void write_ticks(wire::BitWriter& out, Tick newest, std::uint32_t ticks, std::size_t end) const;
    void write_stream(wire::BitWriter& out, const Stream& stream, Tick newest,
                      std::uint32_t ticks) const;

    world::Population* population_;
    std::vector<world::Column> columns_;
    std::vector<world::Objects> blanks_;
    std::vector<world::Objects> spares_;
    std::vector<Stream> streams_;
    /// By tick, in `lag_units_per_tick`.
    std::vector<std::int32_t> lags_;
    /// What the player was looking at when input was last set, until a tick takes it.
    std::optional<double> view_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::prediction
