#pragma once

#include "client/presentation/sleep_watch.hpp"
#include "client/presentation/tick_blender.hpp"
#include "client/replica/client_lifecycle.hpp"
#include "client/replica/mirror.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Keeps the `Presented` components that the game draws. A predicted component is blended between
/// its last two ticks; any other is interpolated between received states, at the view tick. So is
/// the `Parent` of an entity that has such a component, since a position may be relative to that.
///
/// An entity whose picture has come to rest sleeps, and costs a frame only a comparison of bytes.
class Presenter {
public:
    Presenter(world::EntityTable& entities, ClientLifecycle& lifecycle);

    /// Shows the entity's interpolated components that are in this layout, and no others.
    void show(entt::entity entity, const Layout& layout, bool predicted, bool owned, Motion motion);
    /// Takes a received state. `rested_until` is as `ClientTimeline` gives it. Only the `newest`
    /// state has its parcels in the mirror.
    void add_state(const Mirror& mirror, double tick, double rested_until, const Lane* lanes,
                   bool newest, const Cadence& cadence);

    /// Lets an ended entity linger until the view tick reaches `tick`. Returns false if the entity
    /// is not shown at the view tick.
    bool end_at(entt::entity entity, Tick tick, Event::Kind event);
    /// Dismisses the lingering entities whose end has come.
    void end_until(double view_tick);

    [[nodiscard]] TickBlender& blender() { return blender_; }
    void end_update() { blender_.end_update(frames_ + 1); }

    /// Sets every `Presented` component for one drawn frame. States from `keep_from` on are kept,
    /// even if the view has passed them.
    void present(const FrameTiming& frame, double keep_from);
    /// Sets `out`, which holds the entity's component, to what a frame at that view tick shows,
    /// less any correction. Returns false if it shows none.
    bool sample(entt::entity entity, const schema::Type& type, double view_tick, std::byte* out);
    /// Whether the last frame drew the entity's component for the first time, or after a teleport.
    [[nodiscard]] bool has_jumped(entt::entity entity, const schema::Type& type) const;
    /// Whether a teleport of the entity has arrived that the view tick has yet to reach.
    [[nodiscard]] bool awaits_jump(entt::entity entity, double view_tick) const;
    /// The entity has just entered or left prediction for being near, which is not to be seen.
    void ease(entt::entity entity);
    /// Has the next frame set the entity's `Presented` components anew.
    void wake(entt::entity entity);
    /// How many ticks behind the view tick the entity is shown.
    [[nodiscard]] double lag_of(entt::entity entity) const {
        const auto found = shown_.find(entity);
        return found == shown_.end() ? 0 : found->second.lag;
    }

private:
    struct PendingEnd {
        double tick = 0;
        entt::entity entity = entt::null;
        Event::Kind event{};
    };

    void prefetch_after(ShownEntities::const_iterator place) const;
    void add_component(ShownEntity& shown, const schema::Type& type, bool once);
    void add_lanes(entt::entity entity, ShownComponent& component, const FrameTiming& frame,
                   double tick, double rested_until, const Lane* lanes);
    /// The frame, as an entity with that lag and interval sees it. It is valid until the next call.
    [[nodiscard]] const FrameTiming& frame_of(const ShownEntity& shown);
    void wake(entt::entity entity, ShownEntity& shown);
    /// Returns whether the entity will look the same in every later frame.
    bool present(entt::entity entity, ShownEntity& shown, double keep_from);
    bool glide(entt::entity entity, ShownComponent& component, double view_tick);
    /// Draws any component, and returns whether it will look the same in every later frame.
    ENTANGLE_OUT_OF_LINE bool draw(entt::entity entity, const ShownEntity& shown,
                                   ShownComponent& component);
    /// Goes on from `visible`, which the last frame drew, to `value`, which has another source.
    void change_source(entt::entity entity, const ShownEntity& shown, ShownComponent& component,
                       std::byte* visible, const std::byte* value);
    /// Writes the component's value in this frame, less its offset. Returns false if it is hidden.
    bool evaluate(entt::entity entity, const ShownEntity& shown, ShownComponent& component,
                  const FrameTiming& frame, std::byte* out);
    /// Overwrites the replicated fields in `out` with the received ones at the view tick.
    bool interpolate(const ShownEntity& shown, const ShownComponent& component, double view_tick,
                     const Extrapolation& limits, std::byte* out);

    void forget(entt::entity entity);

    world::EntityTable* entities_;
    ClientLifecycle* lifecycle_;
    ShownEntities shown_;
    std::vector<PendingEnd> pending_ends_;
    /// The entities that the next frame visits, and some that are no longer shown.
    std::vector<entt::entity> awake_;
    /// How many of `shown_` are not awake.
    std::size_t asleep_ = 0;
    SleepWatch watch_{*entities_};
    /// The entities that the values of the one being presented name.
    std::vector<entt::entity> named_;
    /// The frame being drawn, or the last one.
    FrameTiming frame_;
    FrameTiming lagging_frame_;
    TickBlender blender_{*entities_, shown_, frame_};
    std::uint64_t frames_ = 0;
    /// The view ticks since the frame before.
    double elapsed_ = 0;
    /// By component index, four objects each.
    std::vector<world::Objects> scratch_;
    std::vector<world::Objects> blanks_ = world::one_of_each(entities_->catalog().components);
    std::vector<Lane> lanes_;
    /// How far an entity has moved since the last frame.
    FadingOffset motion_;
    schema::Codec codec_;
    entt::scoped_connection on_end_ =
        lifecycle_->safe_points().on_end().connect<&Presenter::forget>(*this);
};

} // namespace entangle::client
