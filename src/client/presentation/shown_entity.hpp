#pragma once

#include "client/presentation/smoother.hpp"
#include "client/presentation/step_track.hpp"
#include "client/presentation/track.hpp"
#include "world/entity_table.hpp"

namespace entangle::client {

/// What is kept to draw one component of one entity.
struct ShownComponent {
    const schema::Type* type = nullptr;
    entt::sparse_set* presented = nullptr;
    Track track;
    StepTrack steps;
    /// The component is sent once, so its one parcel is the whole of it.
    bool once = false;
    bool is_all_lanes = false;
    /// This client writes the component as its owner, so it is drawn as it is.
    bool is_written_here = false;
    /// Whether the component was there a tick ago, for prediction.
    bool had_previous = false;
    /// For prediction: the value a tick ago, and what was shown before a correction.
    world::Objects saved;
    Smoother smoother;
    /// The last frame that drew the component with no link to the one before.
    std::uint64_t jump_frame = 0;
    bool predicted = false;
    /// `before_correction` has saved what was shown.
    bool correcting = false;
    /// Prediction has started or stopped, so the next frame starts from what the last showed.
    bool source_changed = false;
};

struct ShownEntity {
    std::vector<ShownComponent> components;
    bool predicted = false;
    /// The entity is out of view or has ended, so it is not extrapolated.
    bool frozen = false;
    /// The entity has teleported in this update, so a correction is not smoothed.
    bool jumped = false;
    /// The next frame hands the entity over between two timelines at an even speed.
    bool eases = false;
    /// The entity is in `awake_`.
    bool awake = false;
    /// An entity that is sent less often is shown further in the past, so that it always has a
    /// next state: by the ticks that its interval is longer. The lag moves there gradually.
    double extra_interval = 0;
    double lag = 0;
    /// The lag starts to move at the tick of the change, as the server assumes when it rewinds.
    double slews_from = 0;
    /// The tick of the newest step of any component. An older state that comes late may not fit
    /// the steps.
    double last_step = -std::numeric_limits<double>::infinity();
};

using ShownEntities = entt::dense_map<entt::entity, ShownEntity>;

/// True also for a type that attaches nothing.
inline bool have_one_parent(const schema::Type& type, const std::byte* one,
                            const std::byte* other) {
    return !type.attachment || type.parent_in(one) == type.parent_in(other);
}

/// How long the way between two values takes at the entity's `max_correction_speed`, or 0.
inline double seconds_between(const world::EntityTable& entities, entt::entity entity,
                              const schema::Type& type, const std::byte* one,
                              const std::byte* other) {
    const std::optional<schema::PositionField>& position = entities.catalog().position;
    if (!position || position->component != type.index) {
        return 0;
    }
    const float speed = entities.archetype_of(entity).settings.max_correction_speed;
    return speed > 0 ? glm::distance(position->read(one), position->read(other)) / speed : 0;
}

} // namespace entangle::client
