#include "client/prediction/nearby_chooser.hpp"

namespace entangle::client {
namespace {

/// A chosen entity counts as this share of its distance, so that none flickers in and out.
constexpr float chosen_share = 0.8F;

} // namespace

NearbyChooser::NearbyChooser(const world::EntityTable& entities, world::Warnings& warnings,
                             Replica& replica, const Presenter& presenter,
                             const InputSender& inputs, ClientSimulation& simulation,
                             Comparer& comparer, const SmoothingSettings& settings)
    : entities_{&entities},
      warnings_{&warnings},
      replica_{&replica},
      presenter_{&presenter},
      inputs_{&inputs},
      simulation_{&simulation},
      comparer_{&comparer},
      settings_{&settings} {
    for (const schema::Archetype& archetype : entities.catalog().archetypes) {
        if (archetype.settings.predicted_within > 0 && !archetype.local) {
            archetypes_.push_back(archetype.index);
        }
    }
    if (!archetypes_.empty()) {
        confirmed_ = world::Objects{position_type()};
    }
}

std::span<const entt::entity> NearbyChooser::choose(double view_tick) {
    changed_.clear();
    if (archetypes_.empty()) {
        return changed_;
    }
    find_centres();
    candidates_.clear();
    for (const std::uint32_t index : archetypes_) {
        add_candidates(entities_->catalog().archetypes[index], view_tick);
    }
    const std::size_t most = settings_->max_predicted_nearby;
    if (candidates_.size() > most) {
        const auto first_left = candidates_.begin() + static_cast<std::ptrdiff_t>(most);
        std::ranges::nth_element(candidates_, first_left, {}, [](const Candidate& candidate) {
            return std::pair{candidate.rank, candidate.id};
        });
    }
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
        set_nearby(*candidates_[index].mirror, index < most);
    }
    if (candidates_.size() > most) {
        warnings_->once(this, nullptr, [&] {
            return entities_->name_of(candidates_[most].mirror->entity) +
                   " is near enough to be predicted, but " + std::to_string(most) +
                   " nearer ones are the limit; see SmoothingSettings::max_predicted_nearby";
        });
    }
    return changed_;
}

/// A projectile is no centre, or all that it flies past would be predicted for a moment.
void NearbyChooser::find_centres() {
    centres_.clear();
    if (settings_->max_predicted_nearby == 0) {
        return;
    }
    for (const PredictedEntity& predicted : simulation_->predicted()) {
        const Mirror* mirror = replica_->find(predicted.entity);
        const std::byte* position = entities_->column(position_type()).find(predicted.entity);
        if (mirror != nullptr && mirror->owned && position != nullptr &&
            (!mirror->meta.key || inputs_->drives(predicted.entity))) {
            centres_.push_back(entities_->catalog().position->read(position));
        }
    }
}

float NearbyChooser::distance_to_centres(const std::byte* position) const {
    const glm::vec3 place = entities_->catalog().position->read(position);
    float least = std::numeric_limits<float>::infinity();
    for (const glm::vec3 centre : centres_) {
        least = std::min(least, glm::distance(place, centre));
    }
    return least;
}

void NearbyChooser::add_candidates(const schema::Archetype& archetype, double view_tick) {
    const world::Column& positions = entities_->column(position_type());
    for (const entt::entity entity : entities_->members(archetype.id)) {
        Mirror* mirror = replica_->find(entity);
        if (mirror == nullptr) {
            continue;
        }
        // An entity that the client gives up, such as a car, then stays predicted without a break.
        if (mirror->owned) {
            mirror->is_nearby = true;
            continue;
        }
        const std::byte* position = positions.find(entity);
        const Layout::Part* part = mirror->layout->find(position_type());
        // Going by the prediction, a body that flies off would leave and then seem near again.
        if (mirror->predicted && part != nullptr) {
            replica_->writer().decode(*mirror, *part, confirmed_[0]);
            position = confirmed_[0];
        }
        const bool can_be = position != nullptr && mirror->in_view() && mirror->layout->predicted;
        const float rank =
            can_be ? distance_to_centres(position) * (mirror->is_nearby ? chosen_share : 1)
                   : std::numeric_limits<float>::infinity();
        if (rank < archetype.settings.predicted_within) {
            candidates_.push_back({rank, mirror->ref.id, mirror});
        } else if (mirror->predicted && mirror->is_nearby && !centres_.empty() &&
                   presenter_->awaits_jump(entity, view_tick)) {
            // Interpolation would draw it back where it has teleported from.
            candidates_.push_back({archetype.settings.predicted_within, mirror->ref.id, mirror});
        } else {
            set_nearby(*mirror, false);
        }
    }
}

void NearbyChooser::set_nearby(Mirror& mirror, bool is_nearby) {
    if (std::exchange(mirror.is_nearby, is_nearby) != is_nearby) {
        changed_.push_back(mirror.entity);
    }
}

void NearbyChooser::lapse_resting() {
    if (archetypes_.empty()) {
        return;
    }
    const Tick now = entities_->tick();
    for (PredictedEntity& predicted : simulation_->predicted()) {
        const Mirror* mirror = replica_->find(predicted.entity);
        if (mirror == nullptr || mirror->owned) {
            continue;
        }
        // The mirror is a round trip behind, so only an entity at rest equals it now.
        const bool is_still = !mirror->prediction_requested && !predicted.is_guess &&
                              predicted.history.has(now) && comparer_->matches(predicted, now);
        if (!is_still) {
            predicted.still_since.reset();
            simulation_->set_lapsed(predicted, false);
        } else if (!predicted.still_since) {
            predicted.still_since = now;
        } else if (now - *predicted.still_since > entities_->catalog().tick_rate / 2) {
            simulation_->set_lapsed(predicted, true);
        }
    }
}

} // namespace entangle::client
