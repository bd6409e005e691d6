#pragma once

#include "server/simulation/input_buffer.hpp"

#include <mutex>

namespace entangle::server {

/// Lag compensation: finds what a client was drawing when it gave the present input.
class Rewinder {
public:
    Rewinder(const world::EntityTable& entities, const Scopes& scopes, const InputBuffer& inputs,
             const PredictionRequests& requests, double max_ticks)
        : entities_{&entities},
          scopes_{&scopes},
          history_{&scopes.history()},
          inputs_{&inputs},
          requests_{&requests},
          max_ticks_{max_ticks} {}

    /// Turns `value`, the target's present component, into what the viewer's owner saw. Returns
    /// false if that was none. Any thread may call this.
    bool rewind(entt::entity viewer, entt::entity target, const schema::Type& type,
                std::byte* value);

private:
    /// `snapshot` may have a fraction.
    bool read_at(EntityIndex index, const Layout::Part& part, double snapshot, std::byte* value);
    [[nodiscard]] const Lane* lanes_at(EntityIndex index, const Layout::Part& part,
                                       SnapshotNumber snapshot) const;

    const world::EntityTable* entities_;
    const Scopes* scopes_;
    const SnapshotHistory* history_;
    const InputBuffer* inputs_;
    const PredictionRequests* requests_;
    double max_ticks_;
    /// Guards what follows.
    std::mutex mutex_;
    std::vector<world::Objects> scratch_ = world::one_of_each(entities_->catalog().components);
    schema::Codec codec_;
};

} // namespace entangle::server
