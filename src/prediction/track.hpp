#pragma once

#include "schema/catalog.hpp"

namespace entangle::prediction {

/// The states received for one component of one entity, in time order.
class Track {
public:
    explicit Track(const schema::Type& type) : type_{&type} {}

    /// The next newest state does not follow on from those before.
    void cut() { cut_ = true; }
    void add(double tick, const wire::Lane* lanes);
    /// Makes the coming state at `tick` follow on smoothly from what is shown at `view`. If the
    /// entity was at rest, it is taken to have stayed so until `rested`.
    void prepare(double tick, double view, double rested, const wire::Lane* shown);

    /// Writes the value at `view` to `out`, carrying on for at most `reach` ticks past the newest
    /// state. Once the server has been `heard` from later than that, the value returns to that
    /// state, as the word that it stopped there may be all that was lost. `scratch` is another
    /// object of the type.
    void sample(double view, double reach, double heard, std::byte* out, std::byte* scratch) const;
    /// Drops what the view has passed.
    void forget_before(double view);

    [[nodiscard]] bool empty() const { return states_.empty(); }
    [[nodiscard]] double first_tick() const { return states_.front().tick; }
    [[nodiscard]] double last_tick() const { return states_.back().tick; }

private:
    struct State {
        double tick = 0;
        /// It does not follow on from the one before.
        bool cut = false;
        /// It is what was shown, not what was sent, so it says nothing about speed.
        bool made_up = false;
    };

    [[nodiscard]] const wire::Lane* row(std::size_t index) const {
        return lanes_.data() + index * type_->lanes.size();
    }
    /// The received state before the newest, or the newest if there is none to follow on from.
    [[nodiscard]] std::size_t previous() const;
    [[nodiscard]] bool is_at_rest() const;
    void drop_first(std::size_t count);

    const schema::Type* type_;
    std::vector<State> states_;
    std::vector<wire::Lane> lanes_;
    /// No state from before the last cut is taken any more.
    double floor_ = -std::numeric_limits<double>::infinity();
    bool cut_ = false;
};

} // namespace entangle::prediction
