#pragma once

#include "base/ring.hpp"
#include "schema/value/value.hpp"

namespace entangle::client {

/// What cannot be blended of one component of one entity, over time: whether the component is
/// there, and its parcels.
class StepTrack {
public:
    struct Step {
        double tick = 0;
        bool present = false;
        std::vector<schema::Value> parcels;
    };

    /// Takes the newest state, and keeps it if it differs from the one before. Returns whether it
    /// did.
    bool add(double tick, bool present, std::span<const schema::Value> parcels) {
        if (!steps_.empty() && steps_.back().present == present &&
            std::ranges::equal(steps_.back().parcels, parcels)) {
            return false;
        }
        Step& step = steps_.push_recycled();
        step.tick = tick;
        step.present = present;
        step.parcels.assign(parcels.begin(), parcels.end());
        return true;
    }

    /// The step that holds at the tick. Before the first, that is the first.
    [[nodiscard]] const Step& at(double tick) const {
        std::size_t index = 0;
        while (index + 1 < steps_.size() && steps_[index + 1].tick <= tick) {
            ++index;
        }
        return steps_[index];
    }

    /// Drops the steps that had ended by the tick.
    void forget_before(double tick) {
        while (steps_.size() > 1 && steps_[1].tick <= tick) {
            steps_.pop();
        }
    }

    [[nodiscard]] bool empty() const { return steps_.empty(); }
    [[nodiscard]] const Step& newest() const { return steps_.back(); }

private:
    base::Ring<Step> steps_;
};

} // namespace entangle::client
