#include "server/simulation/rounder.hpp"

#include "schema/blend.hpp"

namespace entangle::server {
namespace {

constexpr int ticks_per_watch = 60;
/// Rounding is warned of if, over a watch, it adds or takes this share of the movement, and this
/// many steps.
constexpr double tolerated_share = 0.1;
constexpr double tolerated_steps = 3;

bool has_steps(const wire::Scalar& scalar) {
    return scalar.kind == wire::Scalar::Kind::stepped || scalar.kind == wire::Scalar::Kind::angle;
}

} // namespace

Rounder::Rounder(const world::EntityTable& entities, world::Warnings& warnings)
    : entities_{&entities}, warnings_{&warnings} {
    for (const schema::Type& type : entities.catalog().components) {
        if (type.behaviour.predicted && !type.refines && type.root.has_rounded_numbers()) {
            watches_.push_back({.type = &type, .drifts = std::vector<Drift>(type.leaves.size())});
            unrounded_.resize(std::max(unrounded_.size(), type.leaves.size()));
        }
    }
}

void Rounder::round() {
    const entt::registry& registry = entities_->registry();
    for (Watch& watch : watches_) {
        watch.seen = false;
        for (const schema::Archetype& archetype : entities_->catalog().archetypes) {
            if (!archetype.settings.predictable) {
                continue;
            }
            for (const entt::entity entity : entities_->members(archetype.id)) {
                if (!registry.all_of<Owner>(entity)) {
                    round(watch, entity, false);
                }
            }
        }
        for (const entt::entity entity : registry.view<Owner>()) {
            round(watch, entity, true);
        }
        if (!watch.seen) {
            watch.entity = watch.previous = entt::null;
        }
    }
}

void Rounder::round(Watch& watch, entt::entity entity, bool has_owner) {
    std::byte* object = entities_->column(*watch.type).find(entity);
    if (object == nullptr) {
        return;
    }
    const std::span leaves{schema::rounded_leaves(*watch.type, has_owner)};
    const bool is_watched = entity == watch.entity;
    const bool may_start = watch.entity == entt::null && watch.previous == entt::null;
    watch.previous = entity == watch.previous ? entt::null : watch.previous;
    for (std::size_t index = 0; (is_watched || may_start) && index < leaves.size(); ++index) {
        unrounded_[index] =
            has_steps(leaves[index].scalar) ? leaves[index].scalar.load_real(object) : 0;
    }
    bool fits = true;
    schema::round_to_wire(*watch.type, has_owner, object, [&](const schema::Leaf& leaf) {
        fits = false;
        warnings_->misfit(watch.type->leaves[static_cast<std::size_t>(&leaf - leaves.data())].path);
    });
    if (!fits || (!is_watched && !may_start)) {
        return;
    }
    bool was_rounded = false;
    for (std::size_t index = 0; index < leaves.size(); ++index) {
        if (const wire::Scalar& scalar = leaves[index].scalar; has_steps(scalar)) {
            Drift& drift = watch.drifts[index];
            const double value = scalar.load_real(object);
            const double added = schema::wrapped(scalar, value - unrounded_[index]);
            const double moved = std::abs(schema::wrapped(scalar, unrounded_[index] - drift.last));
            drift =
                is_watched ? Drift{value, drift.moved + moved, drift.added + added} : Drift{value};
            was_rounded |= added != 0;
        }
    }
    watch.seen |= is_watched || was_rounded;
    // A watch starts on the next entity that rounding has changed.
    if (!is_watched && was_rounded) {
        watch.entity = entity;
        watch.ticks = 0;
    } else if (is_watched && ++watch.ticks >= ticks_per_watch) {
        judge(watch, leaves, has_owner);
    }
}

void Rounder::judge(Watch& watch, std::span<const schema::Leaf> leaves, bool has_owner) {
    watch.previous = std::exchange(watch.entity, entt::null);
    for (std::size_t index = 0; index < leaves.size(); ++index) {
        const Drift& drift = watch.drifts[index];
        const double tolerated =
            std::max(tolerated_share * drift.moved, tolerated_steps * leaves[index].scalar.step);
        if (std::abs(drift.added) > tolerated) {
            warnings_->once(this, watch.type, [&] {
                return leaves[index].path +
                       " changes so little in a tick that rounding it for prediction changes its "
                       "speed by " +
                       std::to_string(std::lround(100 * std::abs(drift.added) / drift.moved)) +
                       "%; give the field a finer " +
                       (has_owner ? "predicted_at()" : "precision()");
            });
        }
    }
}

} // namespace entangle::server
