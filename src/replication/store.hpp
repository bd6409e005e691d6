#pragma once

#include "base/prefetch.hpp"
#include "interest/grid.hpp"
#include "replication/format.hpp"
#include "schema/value.hpp"

namespace entangle::replication {

using interest::EntityIndex;
using interest::none;

/// Whom a change concerns.
enum class Concern : std::uint8_t { others = 1, owner = 2, all = 3 };

/// The quantised state of every replicated entity, and enough of its past to code against.
///
/// History is an undo log: a change first saves the row in the plane of its frame, so an entity
/// that does not change costs nothing.
class Store {
public:
    /// What coding an update reads.
    struct alignas(64) State {
        Lane* row = nullptr;
        const Layout* layout = nullptr;
        /// Bit `i` is set if the row changed at `last_change - i`.
        std::uint64_t changes = 0;
        Frame last_change = 0;
        /// The newest change that has left `changes`.
        Frame forgotten = 0;
        /// No baseline from before this applies.
        Frame reshaped = 0;
        Frame parcel_change = 0;
        /// The last change that concerned others, and the owner.
        std::array<Frame, 2> concerned{};
        /// The layout's number of lanes.
        std::uint32_t width = 0;
        /// The width that the row was made for, which may be more.
        std::uint32_t room = 0;
    };

    /// What ranking under a tight budget reads.
    struct Standing {
        /// Adds up how far all lanes have moved, and wraps.
        std::uint32_t travel = 0;
        std::uint32_t travel_before_last_change = 0;
        float importance = 1;
    };

    /// What has happened to an entity in this frame.
    struct News {
        std::uint8_t changed : 1 = 0;
        std::uint8_t concerns_others : 1 = 0;
        /// It did not change in both of the last two frames.
        std::uint8_t woken : 1 = 0;
        /// It is interpolated, and has not merely come to rest.
        std::uint8_t moving : 1 = 0;
        std::uint8_t unused : 4 = 0;
    };

    struct Parcel {
        schema::Value value;
        Frame changed = 0;
    };

    struct Details {
        NetRef ref;
        entt::entity entity = entt::null;
        Frame born = 0;
        Frame jumped = 0;
        Profile profile;
        /// The id of its group's leader.
        NetId group{};
        std::vector<Parcel> parcels;
    };

    Store(const schema::Catalog& catalog, const Cadence& cadence);

    void begin_frame();
    /// Ends the frame's changes. An interpolated entity that has just stopped counts as changed
    /// once more, which tells clients that it is at rest and not merely waiting for room.
    void end_frame();

    EntityIndex add(entt::entity entity, NetRef ref, const Layout& layout);
    void remove(EntityIndex index);
    /// Call before writing to an entity's row or parcels. Threads may touch different entities.
    void touch(EntityIndex index, Concern concern) {
        State& state = states_[index];
        if (state.last_change != frame_) {
            save_row(index);
        }
        const auto bits = static_cast<unsigned>(concern);
        state.concerned[0] = (bits & 1U) != 0 ? frame_ : state.concerned[0];
        state.concerned[1] = (bits & 2U) != 0 ? frame_ : state.concerned[1];
        news_[index].concerns_others |= bits & 1U;
    }
    /// Makes every client's next record of the entity a whole one, in this layout.
    void reshape(EntityIndex index, const Layout& layout);
    /// Gives a part that a reshape added its present value throughout history.
    void backfill(EntityIndex index, const Layout::Part& part);

    /// The row as it was at the end of a frame, or null if that is no longer known.
    [[nodiscard]] const Lane* row_at(const State& state, Frame frame) const {
        if (frame >= state.last_change) {
            return state.row;
        }
        const Frame span = state.last_change - frame;
        const std::uint64_t later =
            span < 64 ? state.changes & wire::low_bits(span) : state.changes;
        const Frame next_change = state.last_change + 1 - wire::bits_for(later);
        const bool known = frame >= state.forgotten && frame_ - next_change < cadence_.window;
        return known ? plane(state, next_change) : nullptr;
    }

    /// Finds the rows at three earlier frames, newest first, from a lane on. Returns false if the
    /// first is no longer known; the others must be if it is.
    ENTANGLE_INLINE bool find_rows(const State& state, const std::array<Frame, 3>& frames,
                                   std::uint32_t first_lane, wire::Baselines& rows) const {
        const Frame span = frame_ - frames[2];
        const bool changed_in_each = state.last_change == frame_ && span < cadence_.window &&
                                     (~state.changes & wire::low_bits(span)) == 0;
        if (!changed_in_each && row_at(state, frames[0]) == nullptr) {
            return false;
        }
        for (std::size_t age = 0; age < frames.size(); ++age) {
            rows[age] =
                (changed_in_each ? plane(state, frames[age] + 1) : row_at(state, frames[age])) +
                first_lane;
        }
        return true;
    }

    /// Starts loading what a change of the entity writes.
    void prefetch_change(EntityIndex index) const {
        base::prefetch(states_[index].row);
        base::prefetch(plane(states_[index], frame_));
        base::prefetch(&standings_[index]);
    }

    /// Starts loading the row, and its states from `newest` to `oldest` frames ago if it has
    /// changed in each.
    void prefetch_past(const State& state, std::uint32_t newest, std::uint32_t oldest) const {
        base::prefetch(state.row);
        for (std::uint32_t age = newest; age <= oldest; age += 3) {
            base::prefetch(plane(state, frame_ + 1 - age));
        }
        base::prefetch(plane(state, frame_ + 1 - oldest));
    }

    [[nodiscard]] EntityIndex index_of(entt::entity entity) const {
        const auto place = static_cast<std::size_t>(entt::to_entity(entity));
        return place < indices_.size() && indices_[place].first == entity ? indices_[place].second
                                                                          : none;
    }

    [[nodiscard]] const State& state(EntityIndex index) const { return states_[index]; }
    [[nodiscard]] State& state(EntityIndex index) { return states_[index]; }
    [[nodiscard]] const Standing& standing(EntityIndex index) const { return standings_[index]; }
    [[nodiscard]] Standing& standing(EntityIndex index) { return standings_[index]; }
    [[nodiscard]] const Details& details(EntityIndex index) const { return details_[index]; }
    [[nodiscard]] Details& details(EntityIndex index) { return details_[index]; }

    /// Entities whose change in this frame concerns those who do not own them.
    [[nodiscard]] std::span<const EntityIndex> changed() const { return changed_; }
    /// The same of the last frame.
    [[nodiscard]] std::span<const EntityIndex> changed_before() const { return changed_before_; }
    [[nodiscard]] News news(EntityIndex index) const { return news_[index]; }
    /// Entities that changed in this frame, and are not known to change in every one.
    [[nodiscard]] std::span<const EntityIndex> woken() const { return woken_; }

    [[nodiscard]] Frame frame() const { return frame_; }
    [[nodiscard]] const Cadence& cadence() const { return cadence_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return *catalog_; }
    [[nodiscard]] schema::Layouts& layouts() { return layouts_; }
    [[nodiscard]] std::size_t size() const { return states_.size() - free_.size(); }
    /// Above every index.
    [[nodiscard]] std::size_t extent() const { return states_.size(); }

private:
    [[nodiscard]] Lane* plane(const State& state, Frame frame) const {
        return state.row + (1 + (frame & (cadence_.window - 1))) * state.width;
    }

    void save_row(EntityIndex index);
    void allocate_row(State& state);
    void move_parts(const State& from, const State& to, std::vector<Parcel>& parcels) const;

    const schema::Catalog* catalog_;
    Cadence cadence_;
    schema::Layouts layouts_;
    Frame frame_ = 0;

    std::vector<State> states_;
    std::vector<Standing> standings_;
    std::vector<Details> details_;
    /// Padded to whole words.
    std::vector<News> news_;
    std::vector<EntityIndex> free_;
    std::vector<std::pair<entt::entity, EntityIndex>> indices_;

    std::vector<EntityIndex> changed_;
    std::vector<EntityIndex> changed_before_;
    std::vector<EntityIndex> woken_;
    std::vector<EntityIndex> moving_;

    /// Rows of every width, each followed by its history; and what is left of the last page.
    std::vector<std::unique_ptr<Lane[]>> pages_;
    std::span<Lane> page_rest_;
    /// By `State::room`.
    std::vector<std::vector<Lane*>> free_rows_;
};

} // namespace entangle::replication
