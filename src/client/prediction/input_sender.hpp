#pragma once

#include "client/prediction/prediction_history.hpp"
#include "client/types.hpp"
#include "protocol/inputs.hpp"
#include "world/entity_table.hpp"
#include "world/press_latch.hpp"

namespace entangle::client {

/// A client's inputs: sampled at each tick, kept for replays, and repeated in several packets.
class InputSender {
public:
    InputSender(const world::EntityTable& entities, world::Warnings& warnings, const ClientId& self)
        : entities_{&entities}, warnings_{&warnings}, self_{&self} {}

    /// Sets the input of the coming ticks. `view_tick` is what the player is looking at.
    Result<> set(entt::entity entity, detail::AnyValue input, double view_tick,
                 std::size_t max_bytes);
    /// Fixes the inputs of a new tick. `view_tick` counts if no input was set since the last.
    void sample(Tick tick, double view_tick);
    /// Puts a tick's inputs on their entities, decoded as the server will decode them.
    void apply(Tick tick);
    /// Writes the ticks after `confirmed`, newest first, as far as `out` stays within `max_bits`.
    void write(wire::BitWriter& out, Tick confirmed, std::size_t max_bits) const;
    [[nodiscard]] bool empty() const { return streams_.empty(); }

private:
    struct Sample {
        std::optional<Tick> tick;
        schema::Value value;
    };

    /// One type of input for one entity.
    struct Stream {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        /// Before the first input, the entity has the component only if the game put it there.
        bool had_component = false;
        /// The input that the game last set.
        world::Objects latest;
        /// By tick.
        std::vector<Sample> samples;
        std::optional<Tick> first_tick;
        world::PressLatch presses;
        /// `latest` as `set` encoded it, and whether the next tick would encode the same.
        schema::Value encoded;
        bool encoded_is_current = false;
    };

    void encode(const schema::Type& type, const void* input, schema::Value& value);
    [[nodiscard]] bool is_owned(entt::entity entity) const;
    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % lags_.size();
    }
    void write_ticks(wire::BitWriter& out, std::uint32_t ticks, std::size_t max_bits) const;

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    const ClientId* self_;
    std::vector<world::Column> columns_ =
        world::columns_of(entities_->registry(), entities_->catalog().inputs);
    std::vector<world::Objects> blanks_ = world::one_of_each(entities_->catalog().inputs);
    std::vector<Stream> streams_;
    /// By tick: how far the view tick was behind, in `lag_units_per_tick`.
    std::vector<std::int32_t> lags_ =
        std::vector<std::int32_t>(history_depth(entities_->catalog()));
    /// The view tick when an input was last set, until a tick takes it.
    std::optional<double> view_tick_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::client
