#pragma once

#include "client/prediction/command_outbox.hpp"
#include "client/prediction/press_log.hpp"
#include "mapping/adaptation.hpp"
#include "world/entity_table.hpp"
#include "world/step/press_latch.hpp"

namespace entangle::client {

/// How many ticks of predictions and inputs a client keeps: three seconds, or more at a low rate.
inline std::size_t history_depth(const schema::Catalog& catalog) {
    return std::max<std::size_t>(std::size_t{3} * catalog.tick_rate, 64);
}

/// A client's inputs: sampled at each tick, kept for replays, and repeated in several packets.
class InputSender {
public:
    InputSender(world::EntityTable& entities, world::Warnings& warnings, const ClientId& self)
        : entities_{&entities}, warnings_{&warnings}, self_{&self} {}

    /// Starts over on a new server.
    void start();
    /// Follows `EntityTable::set_schema`. The adaptation is null for the game's own schema.
    void change_schema(mapping::Adaptation* adaptation);
    /// Sets the input of the coming ticks. `sight` is what the player is looking at.
    Result<> set(entt::entity entity, detail::AnyValue input, const Sight& sight,
                 std::size_t max_bytes);
    /// Takes the components that this client writes as their owner, as `set` does an input.
    void take_written(const Sight& sight, std::size_t max_bytes);
    /// Puts those back as the game wrote them, since steps are given each tick's own.
    void put_back_written();
    /// Ends the inputs of the entities that are no longer this client's, and blanks them.
    void drop_lost_streams();
    /// Fixes the inputs of a new tick. `sight` counts if no input was set since the last.
    void sample(Tick tick, const Sight& sight);
    /// The clock jumps from the present tick to `to`. The ticks up to there that the server may yet
    /// step get the held inputs, and the presses wait for the next.
    void jump(Tick to, Tick confirmed, const Sight& sight);
    /// Puts a tick's inputs on their entities, decoded as the server will decode them.
    void apply(Tick tick);
    /// How many of the latest ticks a payload should hold, and how many of those none has held.
    struct Ticks {
        std::int64_t wanted = 0;
        std::int64_t unsent = 0;
    };
    /// Writes the commands and then the latest ticks, as far as `out` stays within
    /// `max_bits`. Returns the payload's mark for `CommandOutbox::delivered`.
    std::uint64_t write(wire::BitWriter& out, CommandOutbox& commands, Ticks ticks,
                        std::size_t max_bits);
    /// What so many of the latest ticks would take of a payload. There must be inputs.
    [[nodiscard]] std::size_t bits_for(std::int64_t ticks);

    /// What the player saw when giving a recent tick's input.
    [[nodiscard]] const Sight& sight_at(Tick tick) const { return sights_[place_of(tick)]; }
    /// The view tick of an input that no tick has taken yet.
    [[nodiscard]] std::optional<double> pending_view_tick() const {
        return sight_ ? std::optional{std::floor(sight_->tick)} : std::nullopt;
    }
    /// As `CommandOutbox::may_apply_later`, counting the presses that are not yet commands.
    [[nodiscard]] bool may_apply_later(Tick tick, Tick confirmed) const;
    /// If the entity's input for a recent tick has a press: its `Command::repeats`. An entity
    /// without input goes by any other.
    [[nodiscard]] std::optional<std::uint32_t> press_for(entt::entity entity, Tick tick) const;
    [[nodiscard]] CommandOutbox& commands() { return commands_; }
    [[nodiscard]] bool empty() const { return streams_.empty(); }
    [[nodiscard]] bool drives(entt::entity entity) const {
        return std::ranges::count(streams_, entity, &Stream::entity) > 0;
    }

private:
    struct Sample {
        std::optional<Tick> tick;
        bool pressed = false;
        schema::Value value;
        /// With an adaptation: `value` in the server's schema.
        schema::Value adapted;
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
        /// Presses wait here while the entity is a predicted spawn, which the server cannot name.
        std::vector<std::pair<Command, schema::Value>> unnamed;
        /// For how many ticks in a row some key has been pressed.
        std::uint32_t press_run = 0;
    };

    Result<> take(entt::entity entity, const schema::Type& type, const void* input,
                  const Sight& sight, std::size_t max_bytes);
    void null_dead_references();
    Sample& begin_sample(Stream& stream, Tick tick);
    void send_press(Stream& stream, Tick tick, const schema::Value& input);
    void encode(const schema::Type& type, const void* input, schema::Value& value);
    /// The input's type in the server's schema, which must have one.
    [[nodiscard]] const schema::Type& sent_type(const Stream& stream) const {
        return adaptation_ != nullptr ? *adaptation_->leaving(*stream.type).to : *stream.type;
    }
    [[nodiscard]] const schema::Value& sent_value(const Sample& sample) const {
        return adaptation_ != nullptr ? sample.adapted : sample.value;
    }
    void adapt(const Stream& stream, Sample& sample);
    [[nodiscard]] bool is_owned(entt::entity entity) const;
    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % sights_.size();
    }
    [[nodiscard]] std::uint32_t within_payload(std::int64_t ticks) const;
    void write_ticks(wire::BitWriter& out, std::uint32_t ticks, std::size_t max_bits);

    world::EntityTable* entities_;
    world::Warnings* warnings_;
    const ClientId* self_;
    mapping::Adaptation* adaptation_ = nullptr;
    std::vector<world::Column> columns_ =
        world::columns_of(entities_->registry(), entities_->catalog().inputs);
    std::vector<world::Objects> blanks_ = world::one_of_each(entities_->catalog().inputs);
    std::vector<world::Objects> firsts_ = world::one_of_each(entities_->catalog().inputs);
    /// An input with its presses, and the fields that they latch.
    std::vector<world::Objects> pressed_ = world::one_of_each(entities_->catalog().inputs);
    std::vector<Stream> streams_;
    /// By tick.
    std::vector<Sight> sights_ = std::vector<Sight>(history_depth(entities_->catalog()));
    PressLog presses_{sights_.size()};
    /// The sight when an input was last set, until a tick takes it.
    std::optional<Sight> sight_;
    CommandOutbox commands_;
    /// How often the clock has jumped back.
    std::uint32_t rewinds_ = 0;
    wire::BitWriter trial_;
    /// A payload's sights and one stream's inputs, newest first.
    std::vector<Sight> written_sights_;
    std::vector<const schema::Value*> written_values_;
    schema::Codec codec_;
    schema::Value value_;
    schema::Value adapted_;
    entt::scoped_connection on_sweep_ =
        entities_->references().on_sweep().connect<&InputSender::null_dead_references>(*this);
};

} // namespace entangle::client
