#pragma once

#include "base/ring.hpp"
#include "schema/value/value.hpp"
#include "server/interest/indices.hpp"
#include "server/types.hpp"

namespace entangle::server {

/// For lag compensation, the recent past of what clients draw on the timeline and rows do not keep:
/// whether a component was there, and its parcels.
class StepLog {
public:
    /// What one component was until a snapshot changed it.
    struct Step {
        SnapshotNumber until = 0;
        const schema::Type* type = nullptr;
        bool present = false;
        /// The snapshot removed the component.
        bool removed = false;
        std::vector<schema::Value> parcels;
        /// If it was removed: its lanes in each snapshot of the window, from `until - 1` backwards.
        std::vector<Lane> lanes;
    };

    explicit StepLog(std::uint32_t window) : window_{window} {}

    /// A new step of an absent component, for the caller to fill in; or null if the snapshot has
    /// one already.
    Step* add(interest::EntityIndex entity, const schema::Type& type, SnapshotNumber now) {
        base::Ring<Step>& steps = steps_[entity];
        while (!steps.empty() && now - steps.front().until >= window_) {
            steps.pop();
        }
        if (find(entity, type, now - 1, false) != nullptr) {
            return nullptr;
        }
        Step& step = steps.push_recycled();
        step.until = now;
        step.type = &type;
        step.present = step.removed = false;
        step.lanes.clear();
        return &step;
    }
    void remove(interest::EntityIndex entity) { steps_.erase(entity); }

    /// The component's first step, or with `removed` its first removal, after the snapshot; or
    /// null.
    [[nodiscard]] const Step* find(interest::EntityIndex entity, const schema::Type& type,
                                   SnapshotNumber snapshot, bool removed) const {
        const auto found = steps_.find(entity);
        for (std::size_t index = 0; found != steps_.end() && index < found->second.size();
             ++index) {
            const Step& step = found->second[index];
            if (step.type == &type && step.until > snapshot && (step.removed || !removed)) {
                return &step;
            }
        }
        return nullptr;
    }

private:
    std::uint32_t window_;
    /// Oldest first.
    entt::dense_map<interest::EntityIndex, base::Ring<Step>> steps_;
};

} // namespace entangle::server
