#pragma once

#include "base/access.hpp"
#include "base/ring.hpp"
#include "schema/value.hpp"
#include "world/directory.hpp"

#include <entangle/events.hpp>

#include <array>

namespace entangle::world {

/// Collects events, and shows them to the game an update at a time. Calls that the game makes
/// while reading them add to the next batch, so what it reads stays put.
class EventLog {
public:
    /// `for_steps` also keeps each event for the next step.
    EventLog(const Directory& directory, bool for_steps);
    EventLog(const EventLog&) = delete;
    EventLog& operator=(const EventLog&) = delete;
    ~EventLog() = default;

    void add(Event::Kind kind, entt::entity entity, entt::id_type type = 0) {
        open_->add(kind, {}, entity, type, 0);
    }

    void add(Event::Kind kind, ClientId client, entt::entity entity = entt::null) {
        open_->add(kind, client, entity, 0, 0);
    }

    void add_error(Event::Kind kind, ClientId client, Error error);
    void add_join(Event::Kind kind, ClientId client, Bytes ticket);
    /// Takes the value, leaving spare buffers in its place.
    void add_message(const schema::Type& type, ClientId sender, schema::Value& value);

    /// Ends an update: what was added becomes what is shown.
    void publish();
    /// Between these two, what is shown is what was kept since the last step.
    void begin_step();
    void end_step();
    [[nodiscard]] std::span<const Event> published() const {
        return in_step_ ? kept_->events : shown_->events;
    }

private:
    struct Detail {
        Error error;
        std::vector<std::byte> ticket;
        const schema::Type* type = nullptr;
        schema::Value value;
    };

    class Batch final : public detail::EventDetails {
    public:
        bool decode(std::uint32_t index, void* message) const override;
        [[nodiscard]] const Error& error(std::uint32_t index) const override {
            return details[index].error;
        }
        [[nodiscard]] Bytes ticket(std::uint32_t index) const override {
            return details[index].ticket;
        }

        void clear();
        void add(Event::Kind kind, ClientId client, entt::entity entity, entt::id_type type,
                 std::uint32_t index) {
            events.push_back(detail::Access::make<Event>(kind, client, entity, type, this, index));
        }
        Detail& add_detailed(Event::Kind kind, ClientId client, entt::id_type type = 0);

        std::vector<Event> events;
        /// The first is blank, for events that have none.
        base::Ring<Detail> details;
        const Directory* directory = nullptr;
        mutable schema::Codec codec;
    };

    void keep_for_step();

    std::array<Batch, 3> batches_;
    Batch* open_ = batches_.data();
    Batch* shown_ = &batches_[1];
    Batch* kept_ = &batches_[2];
    /// The events of `open_` before this one have been kept.
    std::size_t next_to_keep_ = 0;
    bool for_steps_;
    bool in_step_ = false;
};

} // namespace entangle::world
