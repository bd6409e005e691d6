#pragma once

#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"

#include <mutex>

namespace entangle::server {

/// Keeps the entities that have ended since the last snapshot, with copies of their components.
///
/// `registry.destroy` removes an entity's components one by one, and may tell of its end last. So
/// each component that is removed from a replicated entity is copied, in case the entity follows.
class LastStates {
public:
    struct Departure {
        EntityIndex index = none;
        /// The tick in which the entity ended, and the last tick that could change it.
        Tick tick{};
        Tick last_active{};
        /// The entity was retired, and so was whole when it was copied.
        bool retired = false;
        /// A watcher may have lost the right to see the entity since the last snapshot.
        bool maybe_hidden = false;
    };

    LastStates(const world::EntityTable& entities, const Scopes& scopes);
    LastStates(const LastStates&) = delete;
    LastStates& operator=(const LastStates&) = delete;
    ~LastStates();

    /// The entity has the component, but may be about to lose it. Threads may call this at once.
    void note_component(entt::entity entity, const world::Column& column);
    /// Only an entity's first departure counts.
    void note_departure(entt::entity entity);

    /// Ends the notes, and returns the departures in their order.
    std::span<const Departure> finish();
    [[nodiscard]] bool empty() const { return departures_.empty(); }
    [[nodiscard]] bool has_departed(EntityIndex index) const {
        return index < places_.size() && places_[index] != none;
    }
    /// The component as the entity had it at its end, if it did. A tag is null.
    [[nodiscard]] std::optional<const std::byte*> find(const Departure& departure,
                                                       std::uint32_t component) const;
    void clear();

private:
    /// In place of a component's index: the note is that a rule's component was removed.
    static constexpr std::uint32_t rule = none;

    struct Note {
        EntityIndex index = none;
        std::uint32_t component = 0;
        std::uint32_t order = 0;
        Tick tick{};
        bool at_departure = false;
        /// The rule differed from that of the last snapshot.
        bool differs = false;
        const std::byte* object = nullptr;
    };

    /// The objects of one component that notes point at. The first stays blank.
    struct Copies {
        std::vector<world::Objects> objects;
        std::size_t used = 0;
    };

    template <typename... Rules>
    void watch_rules(bool connect);
    template <typename Rule>
    void rule_removed(entt::entity entity);
    template <typename Rule>
    [[nodiscard]] bool differs(EntityIndex index) const;
    [[nodiscard]] bool any_rule_differs(EntityIndex index) const;
    [[nodiscard]] bool game_may_hide(EntityIndex index) const;
    [[nodiscard]] bool leader_may_hide(EntityIndex index) const;

    void add_note(Note note);
    void copy(EntityIndex index, const world::Column& column, bool at_departure);
    [[nodiscard]] std::span<const Note> notes_on(EntityIndex index, std::uint32_t component) const;
    [[nodiscard]] bool is_of_destruction(const Note& note, const Departure& departure) const;

    const world::EntityTable* entities_;
    const Scopes* scopes_;
    const SnapshotHistory* history_ = &scopes_->history();

    std::vector<Departure> departures_;
    /// By `EntityIndex`: the place in `departures_`, or `none`.
    std::vector<std::uint32_t> places_;
    std::mutex mutex_;
    std::vector<Note> notes_;
    /// By component index.
    std::vector<Copies> copies_;
};

} // namespace entangle::server
