#include "server/simulation/rounder.hpp"

#include "schema/blend.hpp"

#include <numbers>

namespace entangle::server {
namespace {

/// A watch lasts this many ticks, or a second if that is more.
constexpr std::uint32_t ticks_per_watch = 60;
/// Rounding is warned of if, over a watch, it adds or takes this share of the movement, and this
/// many steps.
constexpr double tolerated_share = 0.1;
constexpr double tolerated_steps = 3;

bool is_rotation(const wire::Scalar& scalar) {
    return scalar.kind == wire::Scalar::Kind::rotation;
}

glm::dvec4 load_parts(const wire::Scalar& scalar, const std::byte* object) {
    if (!is_rotation(scalar)) {
        return {scalar.load_real(object), 0, 0, 0};
    }
    const glm::dquat turn = glm::normalize(schema::load_rotation(scalar, object));
    return {turn.x, turn.y, turn.z, turn.w};
}

/// The shortest way from one value to another. A quaternion and its negation are one rotation.
glm::dvec4 way_between(const wire::Scalar& scalar, glm::dvec4 from, glm::dvec4 to) {
    if (is_rotation(scalar)) {
        return to - (glm::dot(from, to) < 0 ? -from : from);
    }
    return {schema::wrapped(scalar, to.x - from.x), 0, 0, 0};
}

} // namespace

Rounder::Rounder(const world::EntityTable& entities, world::Warnings& warnings)
    : entities_{&entities}, warnings_{&warnings} {
    for (const schema::Type& type : entities.catalog().components) {
        if (type.behaviour.predicted && !type.refines &&
            (!type.leaves.empty() || type.root.has_rounded_numbers())) {
            watches_.push_back({.type = &type});
        }
    }
}

void Rounder::read(const schema::Type& type, bool has_owner, std::byte* object,
                   std::vector<Number>& numbers) {
    numbers.clear();
    for (const schema::Leaf& leaf : schema::rounded_leaves(type, has_owner)) {
        if (leaf.scalar.is_rounded()) {
            numbers.push_back({&leaf.scalar, &leaf.path, true, load_parts(leaf.scalar, object)});
        }
    }
    for (const schema::Node& parcel : type.parcels) {
        read_parcel(parcel, object, numbers);
    }
}

void Rounder::read_parcel(const schema::Node& node, std::byte* enclosing,
                          std::vector<Number>& numbers) {
    if (!node.has_rounded_numbers()) {
        return;
    }
    if (node.kind == schema::Node::Kind::scalar) {
        numbers.push_back(
            {&node.scalar, &node.path, false, load_parts(node.scalar, enclosing + node.offset)});
    } else {
        node.each_child(enclosing, [&](const schema::Node& child, std::byte* element) {
            read_parcel(child, element, numbers);
        });
    }
}

void Rounder::round() {
    const entt::sparse_set& owners = entities_->registry().storage<Owner>();
    for (Watch& watch : watches_) {
        watch.seen = false;
        watch.copies.begin_pass();
        for (const schema::Archetype& archetype : entities_->catalog().archetypes) {
            if (!archetype.settings.predictable) {
                continue;
            }
            for (const entt::entity entity : entities_->members(archetype.id)) {
                if (!owners.contains(entity)) {
                    visit(watch, entity, false);
                }
            }
        }
        for (const entt::entity entity : owners) {
            visit(watch, entity, true);
        }
        if (!watch.seen) {
            watch.entity = watch.previous = entt::null;
        }
    }
}

void Rounder::visit(Watch& watch, entt::entity entity, bool has_owner) {
    std::byte* object = entities_->column(*watch.type).find(entity);
    if (object == nullptr) {
        return;
    }
    const bool was_previous = entity == watch.previous;
    // A watch counts the ticks in which its entity rests too.
    watch.copies.round_next(object, has_owner, entity == watch.entity,
                            [&] { round(watch, entity, has_owner, object); });
    watch.previous = was_previous ? entt::null : watch.previous;
}

void Rounder::round(Watch& watch, entt::entity entity, bool has_owner, std::byte* object) {
    const schema::Type& type = *watch.type;
    const bool is_followed =
        entity == watch.entity || (watch.entity == entt::null && watch.previous == entt::null);
    if (is_followed) {
        read(type, has_owner, object, unrounded_);
    }
    bool fits = true;
    schema::round_to_wire(type, has_owner, object, [&](const schema::Leaf& leaf) {
        fits = false;
        const auto index = &leaf - schema::rounded_leaves(type, has_owner).data();
        warnings_->misfit(type.leaves[static_cast<std::size_t>(index)].path);
    });
    if (is_followed && fits) {
        read(type, has_owner, object, rounded_);
        follow(watch, entity, has_owner);
    }
}

void Rounder::follow(Watch& watch, entt::entity entity, bool has_owner) {
    if (entity != watch.entity || watch.drifts.size() != rounded_.size()) {
        // A watch starts on the next entity that rounding has changed.
        if (!std::ranges::equal(rounded_, unrounded_, {}, &Number::value, &Number::value)) {
            watch.entity = entity;
            watch.ticks = 0;
            watch.seen = true;
            watch.drifts.clear();
            for (const Number& number : rounded_) {
                watch.drifts.push_back({number.value});
            }
        }
        return;
    }
    watch.seen = true;
    for (std::size_t index = 0; index < rounded_.size(); ++index) {
        const wire::Scalar& scalar = *rounded_[index].scalar;
        Drift& drift = watch.drifts[index];
        drift.moved += glm::length(way_between(scalar, drift.last, unrounded_[index].value));
        drift.added += way_between(scalar, unrounded_[index].value, rounded_[index].value);
        drift.last = rounded_[index].value;
    }
    if (++watch.ticks >= std::max(ticks_per_watch, entities_->catalog().tick_rate)) {
        judge(watch, has_owner);
    }
}

void Rounder::judge(Watch& watch, bool has_owner) {
    watch.previous = std::exchange(watch.entity, entt::null);
    // A game cannot change the fields of the library's own components.
    if (watch.type->id >= first_reserved_id) {
        return;
    }
    for (std::size_t index = 0; index < rounded_.size(); ++index) {
        const Number& number = rounded_[index];
        const Drift& drift = watch.drifts[index];
        const double added = glm::length(drift.added);
        const double step = is_rotation(*number.scalar)
                                ? std::ldexp(std::numbers::sqrt2, -number.scalar->bits)
                                : number.scalar->step;
        if (drift.moved > 0 &&
            added > std::max(tolerated_share * drift.moved, tolerated_steps * step)) {
            warnings_->once(this, watch.type, [&] {
                return *number.path +
                       " changes so little in a tick that rounding it for prediction changes its "
                       "speed by " +
                       std::to_string(std::lround(100 * added / drift.moved)) +
                       "%; give the field " +
                       (has_owner && number.is_leaf ? "a finer predicted_at()" : "finer steps");
            });
        }
    }
}

} // namespace entangle::server
