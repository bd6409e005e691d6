#pragma once

#include "replication/view.hpp"

namespace entangle::replication {

/// The slots of a view that must reach the client together: its groups, and all that it predicts.
class Units {
public:
    struct Unit {
        std::span<const SlotIndex> slots;
        /// It is sent in every frame, changed or not, to confirm the client's prediction.
        bool predicted = false;
    };

    /// Finds the units that are due and free to go. A predicted one comes first.
    void collect(View& view, const Store& store);
    [[nodiscard]] std::span<const Unit> due() const { return units_; }

private:
    /// A group's id, or none for the predicted unit; and a slot.
    std::vector<std::pair<NetId, SlotIndex>> members_;
    std::vector<NetId> predicted_groups_;
    std::vector<SlotIndex> slots_;
    std::vector<Unit> units_;
};

} // namespace entangle::replication
