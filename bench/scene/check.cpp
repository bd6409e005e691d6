#include "scene/check.hpp"

#include <fmt/format.h>
#include <glm/geometric.hpp>

#include <cmath>
#include <numbers>

namespace bench {

bool is_rounded(double shown, double exact, double step, double steps_per_turn) {
    const double steps = std::round(shown / step);
    const double slack =
        (std::abs(exact / step) + std::abs(steps) + 1) * std::numeric_limits<float>::epsilon();
    return std::abs(shown / step - steps) <= slack &&
           std::abs(std::remainder(exact / step - steps, steps_per_turn)) <= 0.5 + slack;
}

void Tally::fail(const entangle::Client& client, std::string_view what) {
    if (mismatches++ == 0) {
        first_mismatch =
            fmt::format("client {}, with news of tick {}: {}", fmt::underlying(client.id()),
                        fmt::underlying(client.server_tick()), what);
    }
}

namespace {

constexpr double outer_radii = 1.1;

double squared_distance(Sight sight, const State& state) {
    const glm::dvec3 offset = glm::dvec3{state.position} - glm::dvec3{sight.centre};
    return glm::dot(offset, offset);
}

/// Counts what is right and wrong on one client.
class Inspection {
public:
    Inspection(const entangle::Client& client, Tally& tally)
        : client_{client}, registry_{client.registry()}, tally_{tally} {}

    /// The client's copy of an entity, or null.
    entt::entity find(entangle::NetRef ref) {
        const entt::entity entity = client_.resolve(ref);
        if (entity == entt::null || registry_.all_of<entangle::Despawning>(entity)) {
            return entt::null;
        }
        ++found_;
        return entity;
    }

    void compare(entangle::NetRef ref, entt::entity entity, const State& state) {
        constexpr double yaw_steps = 1U << yaw_bits;
        const auto [position, yaw, health] = registry_.try_get<Position, Yaw, Health>(entity);
        if (!position || !yaw || (health != nullptr) != state.health.has_value()) {
            fail(ref, "has the wrong components");
            return;
        }
        compare(ref, *position, state.position);
        count(is_rounded(yaw->radians, state.yaw, 2 * std::numbers::pi / yaw_steps, yaw_steps), ref,
              "yaw", yaw->radians, state.yaw);
        if (health) {
            count(health->points == *state.health, ref, "health", health->points, *state.health);
        }
    }

    void compare(entangle::NetRef ref, const Position& position, glm::vec3 truth) {
        for (int axis = 0; axis < 3; ++axis) {
            const double shown = position.value[axis];
            count(is_rounded(shown, truth[axis], position_step), ref, "position", shown,
                  truth[axis]);
        }
    }

    /// The client must hold no more bodies, or no more shots, than `find` has found.
    void finish_bodies() { finish(registry_.view<Yaw>(entt::exclude<entangle::Despawning>)); }
    void finish_shots() {
        finish(registry_.view<Position>(entt::exclude<Yaw, entangle::Despawning>));
    }

    void fail(entangle::NetRef ref, std::string_view what) {
        fail(fmt::format("entity {} {}", fmt::underlying(ref.id), what));
    }

private:
    void finish(const auto& held) {
        if (const auto extra = std::distance(held.begin(), held.end()) - found_; extra > 0) {
            fail(fmt::format("it holds {} entities that are gone or out of range", extra));
        }
    }

    void count(bool right, entangle::NetRef ref, const char* field, double shown, double exact) {
        ++tally_.values_checked;
        if (!right) {
            fail(ref, fmt::format("shows {} {:.4f} for {:.4f}", field, shown, exact));
        }
    }

    void fail(std::string_view what) { tally_.fail(client_, what); }

    const entangle::Client& client_;
    entt::registry& registry_;
    Tally& tally_;
    std::ptrdiff_t found_ = 0;
};

} // namespace

void check_view(const Truth& truth, Sight sight, const entangle::Client& client, Tally& tally) {
    Inspection inspection{client, tally};
    const double inner = sight.radius * sight.radius;
    for (std::size_t index = 0; index < truth.states.size(); ++index) {
        const double distance = squared_distance(sight, truth.states[index]);
        if (distance > inner * outer_radii * outer_radii) {
            continue;
        }
        const entangle::NetRef ref = truth.refs[index];
        if (const entt::entity entity = inspection.find(ref); entity != entt::null) {
            inspection.compare(ref, entity, truth.states[index]);
        } else if (distance <= inner) {
            inspection.fail(ref, fmt::format("is missing, {:.3f} m away", std::sqrt(distance)));
        }
    }
    inspection.finish_bodies();
}

void LagCheck::record(entangle::Tick tick, const Truth& truth) {
    now_ = tick;
    history_[static_cast<std::size_t>(tick) % ticks_kept] = truth.states;
}

const std::vector<State>* LagCheck::states_at(entangle::Tick tick) const {
    const std::vector<State>& states = history_[static_cast<std::size_t>(tick) % ticks_kept];
    const bool kept = tick <= now_ && now_ - tick < std::ssize(history_) && !states.empty();
    return kept ? &states : nullptr;
}

void LagCheck::check(std::size_t index, const Truth& truth, Sight sight,
                     const entangle::Client& client, Tally& tally) {
    last_right_.resize(std::max(last_right_.size(), index + 1));
    std::vector<entangle::Tick>& last_right = last_right_[index];
    last_right.resize(truth.refs.size(), now_ - 1);

    Inspection inspection{client, tally};
    for (std::size_t at = 0; at < truth.refs.size(); ++at) {
        const entangle::NetRef ref = truth.refs[at];
        const double distance = std::sqrt(squared_distance(sight, truth.states[at]));
        const bool inside = distance <= sight.radius;
        const entt::entity entity = inspection.find(ref);
        if (entity == entt::null ? !inside : distance <= sight.radius * outer_radii) {
            last_right[at] = now_;
        }
        if (entity == entt::null) {
            longest_wait_ = std::max(longest_wait_, now_ - last_right[at]);
            continue;
        }
        if (now_ - last_right[at] > std::int64_t{scene_rate}) {
            inspection.fail(ref, "has been out of range for a second");
        }
        const std::optional<entangle::Tick> tick = client.confirmed_tick(entity);
        if (const std::vector<State>* states = tick ? states_at(*tick) : nullptr) {
            inspection.compare(ref, entity, (*states)[at]);
        } else {
            inspection.fail(ref, "shows no recent tick");
        }
        if (inside && tick) {
            // The wait ends with the next tick at the earliest.
            longest_wait_ = std::max(longest_wait_, now_ - *tick + 1);
        }
    }
    inspection.finish_bodies();
}

void ShotCheck::check(const Shots& shots, Sight sight, const entangle::Client& client,
                      Tally& tally) {
    Inspection inspection{client, tally};
    const entangle::Tick newest = client.server_tick();
    for (const Shots::Shot& shot : shots.recent()) {
        const entt::entity entity = inspection.find(shot.ref);
        if (shot.flies_at(newest) &&
            squared_distance(sight, {shot.position_at(newest)}) <= sight.radius * sight.radius) {
            ++inside_;
            missing_ += entity == entt::null ? 1U : 0U;
        }
        if (entity == entt::null) {
            continue;
        }
        if (const auto tick = client.confirmed_tick(entity); tick && shot.flies_at(*tick)) {
            inspection.compare(shot.ref, client.registry().get<Position>(entity),
                               shot.position_at(*tick));
            // The viewpoint has moved on since that tick, by less than a tenth of its radius.
            if (std::sqrt(squared_distance(sight, {shot.position_at(*tick)})) >
                sight.radius * (outer_radii + 0.1)) {
                inspection.fail(shot.ref, "was sent from out of range");
            }
        } else {
            inspection.fail(shot.ref, "shows a tick at which it did not fly");
        }
    }
    inspection.finish_shots();
}

} // namespace bench
