#include "football/studies.hpp"

namespace bench::football {

namespace {

constexpr int frames_per_tick = 4;
constexpr Duration frame = Duration{1s} / (tick_rate * frames_per_tick);
/// A change that is smaller than this, in metres or in a quaternion's parts, is taken for none.
constexpr float least_change = 1e-5F;

/// One car on the pitch, whose client draws 240 frames a second.
struct Lap {
    Lap() {
        side.player.frame_length = [] { return frame; };
    }

    void run(const kit::Driving& driving, int frames) {
        for (int count = 0; count < frames; ++count) {
            if (const entt::entity own = ground.copy_of(side, car); own != entt::null) {
                must(side.player.client.set_input(own, driving));
            }
            ground.harness.advance(frame);
        }
    }

    Ground ground{{}, build_pitch};
    Ground::Side& side = ground.join();
    entt::entity car = ground.spawn_for(side, kit::vehicle, {{0, 1, 15}});
};

bool differ(const kit::Transform& one, const kit::Transform& other) {
    return distance(one.position, other.position) > least_change ||
           length(one.rotation - other.rotation) > least_change;
}

/// The longest time from the frame that is given `after` to the first that is drawn otherwise than
/// in a run that goes on with `before`. The change comes in each frame of a tick in turn.
double longest_answer_ms(const kit::Driving& before, const kit::Driving& after) {
    int longest = 0;
    for (int phase = 0; phase < frames_per_tick; ++phase) {
        Lap changed;
        Lap unchanged;
        for (Lap* lap : {&changed, &unchanged}) {
            lap->run({}, 3 * tick_rate * frames_per_tick);
            lap->run(before, tick_rate * frames_per_tick + phase);
        }
        int waited = -1;
        do {
            changed.run(after, 1);
            unchanged.run(before, 1);
        } while (++waited < 100 && !differ(changed.ground.drawn(changed.side, changed.car),
                                           unchanged.ground.drawn(unchanged.side, unchanged.car)));
        longest = std::max(longest, waited);
    }
    return in_milliseconds(frame * longest);
}

/// The longest time from the first frame in which the car touches a sleeping ball to the first in
/// which that has moved.
double longest_touch_ms() {
    int longest = 0;
    for (int attempt = 0; attempt < 8; ++attempt) {
        Lap lap;
        const entt::entity ball =
            lap.ground.spawn_ball({0, 1, -0.53F * static_cast<float>(attempt)});
        lap.run({}, 6 * tick_rate * frames_per_tick);
        const kit::Transform at_rest = lap.ground.drawn(lap.side, ball);
        const kit::Shape chassis = lap.ground.harness.registry.get<kit::Collider>(lap.car).shape;
        int touching = 0;
        for (int frames = 0; !differ(lap.ground.drawn(lap.side, ball), at_rest); ++frames) {
            const kit::Transform& car = lap.ground.drawn(lap.side, lap.car);
            const float gap = separation(chassis, car, at_rest.position).distance - ball_radius;
            touching += gap <= 0 || touching > 0 ? 1 : 0;
            if (frames > 10 * tick_rate * frames_per_tick) {
                throw std::runtime_error{"the car has not moved the ball"};
            }
            lap.run({.throttle = 1}, 1);
        }
        const glm::vec3 car = lap.ground.drawn(lap.side, lap.car).position;
        if (distance(car, at_rest.position) > 4) {
            throw std::runtime_error{"the ball has moved before the car came"};
        }
        longest = std::max(longest, touching);
    }
    return in_milliseconds(frame * longest);
}

} // namespace

void time_answers(Report& report) {
    constexpr double tick_ms = 1000.0 / tick_rate;
    add_bounded(report, "throttle_delay_ms", longest_answer_ms({}, {.throttle = 1}), tick_ms);
    add_bounded(report, "steering_delay_ms",
                longest_answer_ms({.throttle = 1}, {.throttle = 1, .steer = 1}), tick_ms);
    add_bounded(report, "touch_delay_ms", longest_touch_ms(), tick_ms);
}

} // namespace bench::football
