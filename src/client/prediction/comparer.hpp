#pragma once

#include "client/prediction/client_simulation.hpp"

namespace entangle::client {

/// Compares a predicted tick with what the server last sent: at wire precision, or within a field's
/// `tolerance`.
class Comparer {
public:
    Comparer(const world::EntityTable& entities, Replica& replica,
             const ClientSimulation& simulation)
        : entities_{&entities}, replica_{&replica}, simulation_{&simulation} {}

    /// The entity must have a mirror, and the tick in its history. `mismatch`, if given, gets the
    /// first field that differs and its two values. Without it, nothing is allocated.
    bool matches(const PredictedEntity& predicted, Tick tick, RollbackReport* mismatch = nullptr);

private:
    bool leaves_match(const std::byte* object, const Mirror& mirror, const Layout::Part& part,
                      RollbackReport* mismatch);
    bool parcels_match(const std::byte* object, const Mirror& mirror, const Layout::Part& part,
                       RollbackReport* mismatch);
    bool is_tolerated(const std::byte* object, const Mirror& mirror, const Layout::Part& base,
                      const schema::Leaf& leaf);

    const world::EntityTable* entities_;
    Replica* replica_;
    const ClientSimulation* simulation_;
    schema::Codec codec_;
    schema::Value value_;
    schema::Value held_;
    /// By component index.
    std::vector<world::Objects> scratch_ = world::one_of_each(entities_->catalog().components);
};

} // namespace entangle::client
