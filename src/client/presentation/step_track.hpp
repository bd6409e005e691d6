#pragma once

#include "base/ring.hpp"
#include "schema/value.hpp"

namespace entangle::client {

/// What cannot be blended of one component of one entity, over time: whether the component is
/// there, and its parcels.
class StepTrack {
public:
    struct Step {
        double tick = 0;
        bool present = false;
        std::vector<schema::Value> parcels;
        /// A last state has null for an entity that ended with it. These references of the state
        /// before stand in for its nulls, and count only if their entities have ended.
        std::vector<NetRef> assumed;
    };

    /// Takes the newest state, and keeps it if it differs from the one before. Returns whether it
    /// did.
    bool add(double tick, bool present, std::span<const schema::Value> parcels, bool is_last) {
        const bool follows = !steps_.empty() && steps_.back().present == present;
        if (follows && std::ranges::equal(steps_.back().parcels, parcels)) {
            return false;
        }
        Step& step = steps_.push_recycled();
        step.tick = tick;
        step.present = present;
        step.parcels.assign(parcels.begin(), parcels.end());
        step.assumed.clear();
        if (follows && is_last) {
            assume_references(steps_[steps_.size() - 2], parcels, step);
        }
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
    static void assume_references(const Step& before, std::span<const schema::Value> sent,
                                  Step& last) {
        const auto is_still_named = [&](NetRef ref) {
            return std::ranges::any_of(sent, [&](const schema::Value& parcel) {
                return std::ranges::count(parcel.refs, ref) > 0;
            });
        };
        for (std::size_t index = 0; index < std::min(before.parcels.size(), last.parcels.size());
             ++index) {
            const schema::Value& old = before.parcels[index];
            schema::Value& parcel = last.parcels[index];
            if (old.refs.size() != parcel.refs.size() ||
                !std::ranges::equal(old.bits.bytes(), parcel.bits.bytes())) {
                continue;
            }
            for (std::size_t place = 0; place < old.refs.size(); ++place) {
                if (!parcel.refs[place] && old.refs[place] && !is_still_named(old.refs[place])) {
                    parcel.refs[place] = last.assumed.emplace_back(old.refs[place]);
                }
            }
        }
    }

    base::Ring<Step> steps_;
};

} // namespace entangle::client
