#pragma once

#include "oracle/conditions.hpp"
#include "oracle/play/input_check.hpp"

namespace sim {

/// Measures how promptly one client's state and inputs travel, once its link has recovered.
class RateCheck {
public:
    explicit RateCheck(const ClientContext& context) : context_{context} {}

    /// Call after each tick that is to count. With a budget, entities may wait for their turn.
    void sample(const InputCheck& inputs, bool has_budget);
    /// Judges the samples, and drops them.
    void judge();

private:
    struct Share {
        std::int64_t late = 0;
        std::int64_t all = 0;

        void add(bool is_late) {
            late += is_late ? 1 : 0;
            ++all;
        }
    };

    void sample_entities(const TickState& due);
    [[nodiscard]] bool outgrows_rate(NetRef ref) const;
    void sample_inputs(const InputCheck& inputs, bool has_budget);

    ClientContext context_;
    Share snapshots_;
    Share inputs_;
    bool has_outgrown_rate_ = false;
    /// The pawns that have had an input on time.
    std::set<NetRef> driven_;
    std::map<NetRef, Share> entities_;
};

} // namespace sim
