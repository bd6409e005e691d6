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
        if (!empty() && newest_.present == present &&
            std::ranges::equal(newest_.parcels, parcels)) {
            return false;
        }
        if (!std::exchange(is_empty_, false)) {
            std::swap(earlier_.push_recycled(), newest_);
        }
        newest_.tick = tick;
        newest_.present = present;
        newest_.parcels.assign(parcels.begin(), parcels.end());
        return true;
    }

    /// The step that holds at the tick. Before the first, that is the first.
    [[nodiscard]] const Step& at(double tick) const {
        std::size_t index = 0;
        while (index < earlier_.size() && step(index + 1).tick <= tick) {
            ++index;
        }
        return step(index);
    }

    /// Drops the steps that had ended by the tick.
    void forget_before(double tick) {
        while (!earlier_.empty() && step(1).tick <= tick) {
            earlier_.pop();
        }
    }

    /// Whether the component has been there throughout.
    [[nodiscard]] bool is_constant() const { return earlier_.empty() && newest_.present; }
    [[nodiscard]] bool empty() const { return is_empty_; }
    [[nodiscard]] const Step& newest() const { return newest_; }

private:
    [[nodiscard]] const Step& step(std::size_t index) const {
        return index < earlier_.size() ? earlier_[index] : newest_;
    }

    /// Most tracks have only this step, and then nothing on the heap.
    Step newest_;
    bool is_empty_ = true;
    base::Ring<Step> earlier_;
};

} // namespace entangle::client
