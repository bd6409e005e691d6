#pragma once

#include "client/presentation/shown_entity.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Blends each predicted component between its last two ticks, and through corrections. A
/// correction leaves what is shown where it was, by an offset that then fades.
class TickBlender {
public:
    /// `frame` is the one being drawn, or the last.
    TickBlender(const world::EntityTable& entities, ShownEntities& shown, const FrameTiming& frame)
        : entities_{&entities}, shown_{&shown}, frame_{&frame} {}

    void set_predicted(entt::entity entity, bool predicted);
    void set_predicted(entt::entity entity, ShownComponent& component, bool predicted) const;

    // Prediction calls these around its work.
    void before_step();
    /// Has each predicted entity that has just teleported drawn where it is now, without a blend.
    void cut_at_jumps();
    void teleported(entt::entity entity);
    void before_correction();
    void after_correction();
    void end_update(std::uint64_t next_frame);

    /// Sets `out` to the predicted component as the frame draws it, less its offsets.
    void blend(const ShownComponent& component, const std::byte* object, std::byte* out) const;

private:
    /// Calls `visit(entity, component, object)` for each predicted component that is there.
    void each_predicted(const auto& visit);
    void each_predicted_of(entt::entity entity, const auto& visit);
    /// Makes `object` the value of a tick ago.
    static void blend_from(ShownComponent& component, const std::byte* object);

    const world::EntityTable* entities_;
    ShownEntities* shown_;
    const FrameTiming* frame_;
    /// Those of `shown_` that are predicted.
    entt::dense_set<entt::entity> predicted_;
    std::vector<world::Objects> scratch_ = world::one_of_each(entities_->catalog().components);
};

} // namespace entangle::client
