#include "football/studies.hpp"
#include "meter.hpp"

#include <glm/gtc/constants.hpp>

#include <set>

namespace bench::football {

namespace {

/// Drives at the ball from its own side, by what its client has predicted.
class Bot {
public:
    /// It plays toward the end of the pitch with this sign of X.
    Bot(float end, std::uint32_t seed) : end_{end}, random_{seed} {}

    kit::Driving think(const kit::Transform& car, const kit::Motion& motion, glm::vec3 ball) {
        if (--aim_ticks_ <= 0) {
            aim_ticks_ = static_cast<int>(random_.between(30, 120));
            aim_ = static_cast<float>(random_.between(-10, 10));
        }
        const glm::vec3 to_goal =
            normalize(glm::vec3{end_ * (pitch_reach.x + 5), ball.y, aim_} - ball);
        const glm::vec3 target = ball - to_goal * std::min(distance(car.position, ball) / 3, 6.0F);
        const glm::vec3 way = conjugate(car.rotation) * (target - car.position);
        const float turn = std::atan2(-way.x, -way.z);
        stuck_ticks_ = length(motion.linear) < 1 && backing_ticks_ <= 0 ? stuck_ticks_ + 1 : 0;
        if (stuck_ticks_ > tick_rate / 2) {
            backing_ticks_ = static_cast<int>(random_.between(40, 90));
        }
        const float steer = std::clamp(2 * turn, -1.0F, 1.0F);
        if (--backing_ticks_ > 0) {
            return {.throttle = -1, .steer = -steer};
        }
        const bool is_too_fast = std::abs(turn) > 1 && length(motion.linear) > 9;
        return {.throttle = is_too_fast ? 0.0F : 1.0F, .steer = steer, .brake = is_too_fast};
    }

private:
    float end_;
    Random random_;
    float aim_ = 0;
    int aim_ticks_ = 0;
    int stuck_ticks_ = 0;
    int backing_ticks_ = 0;
};

glm::vec3 seat_of(const kit::Transform& car) {
    return car.position + car.rotation * kit::Vehicle{}.seats[1];
}

/// Where an entity was after each tick.
class Path {
public:
    void set(entangle::Tick tick, glm::vec3 position) {
        const auto place = static_cast<std::size_t>(tick);
        positions_.resize(std::max(positions_.size(), place + 1));
        positions_[place] = position;
    }
    [[nodiscard]] glm::vec3 at(double tick) const {
        const auto before = static_cast<std::size_t>(tick);
        return mix(positions_.at(before), positions_.at(static_cast<std::size_t>(std::ceil(tick))),
                   static_cast<float>(tick - static_cast<double>(before)));
    }

private:
    std::vector<glm::vec3> positions_;
};

/// What one client has predicted and drawn.
struct Screen {
    struct Sighting {
        double tick = 0;
        glm::vec3 position{0};
        bool is_predicted = true;
    };

    /// Whether no snapshot was lost between these two view ticks, or next to them.
    [[nodiscard]] bool has_all(double from, double to) const {
        const auto first = static_cast<std::int64_t>(from);
        const auto last = static_cast<std::int64_t>(std::ceil(to));
        return std::distance(snapshots.lower_bound(first), snapshots.upper_bound(last)) ==
               last - first + 1;
    }

    std::set<std::int64_t> snapshots;
    /// By body and then for the passenger, as last corrected.
    std::vector<Path> paths;
    std::vector<Sighting> last_frame;
    double view_tick = 0;
    /// The ball as each tick first predicted it, and as each frame drew it.
    std::vector<Sighting> predicted;
    std::vector<Sighting> drawn;
};

class Match {
public:
    Match(const kit::PredictedWithin& within, std::uint32_t seed)
        : ground_{within, build_pitch, seed + 1} {
        for (std::uint32_t index = 0; index < 4; ++index) {
            const float end = index % 2 == 0 ? 1 : -1;
            const kit::Transform start{{-end * 20, 1, index < 2 ? 7 : -6},
                                       angleAxis(-end * glm::half_pi<float>(), glm::vec3{0, 1, 0})};
            bodies_.push_back(ground_.spawn_for(ground_.join(), kit::vehicle, start));
            bots_.emplace_back(end, seed * 4 + index);
        }
        ball_ = bodies_.emplace_back(ground_.spawn_ball({0, 3, 0}));
        passenger_ = ground_.spawn_for(ground_.join(), kit::character, {{-20, 1, 10}});
        ground_.harness.registry.emplace<kit::Seated>(passenger_, bodies_[0], std::uint8_t{1});
        screens_.resize(ground_.sides.size());
        for (std::size_t index = 0; index < screens_.size(); ++index) {
            screens_[index].paths.resize(bodies_.size() + 1);
            ground_.sides[index].watch = [this, index](entangle::Step& step) { note(index, step); };
        }
        truths_.resize(bodies_.size() + 1);
        for (int tick = 0; tick < 3 * tick_rate; ++tick) {
            ground_.harness.run();
            note_truth();
        }
    }

    void play(std::size_t ticks) {
        // The server must reach the last ticks that the clients have predicted.
        for (std::size_t tick = 0; tick < ticks + tick_rate; ++tick) {
            is_measuring_ = tick < ticks;
            const kit::Motion before = ground_.harness.registry.get<kit::Motion>(ball_);
            ground_.harness.run();
            const auto [pose, motion] =
                ground_.harness.registry.get<kit::Transform, kit::Motion>(ball_);
            note_truth();
            if (pose.position.y < -5) {
                throw std::runtime_error{"the ball has left the pitch"};
            }
            ball_speeds_.push_back(length(motion.linear));
            touches_ += length(motion.linear) > length(before.linear) + 1 ? 1U : 0U;
            for (std::size_t index = 0; index < screens_.size() && is_measuring_; ++index) {
                look(index);
                drive(index);
            }
        }
    }

    void report(std::size_t ticks, const std::string& prefix, Report& report) const {
        const std::vector<double> predicted = errors_of(&Screen::predicted);
        report.add(prefix + "touches", touches_);
        report.add(prefix + "ball_speed_median_mps", quantile(ball_speeds_, 0.5));
        report.add(prefix + "ball_predicted_share",
                   ratio(predicted.size(), ticks * screens_.size()));
        add_bounded(report, prefix + "ball_error_p99_m", quantile(predicted, 0.99), 0.05);
        // A ball that enters prediction is drawn behind its place on purpose, for a while.
        add_bounded(report, prefix + "ball_drawn_error_p99_m",
                    quantile(errors_of(&Screen::drawn), 0.99),
                    prefix.empty() ? std::numeric_limits<double>::infinity() : 0.05);
        add_bounded(report, prefix + "correction_per_frame_max_m", correction_, 0.1);
        report.add(prefix + "interpolation_at_loss_max_m", cut_corner_);
        add_bounded(report, prefix + "seat_error_max_m", seat_error_, 0.01);
        const entangle::ClientStatistics first = ground_.sides[0].player.client.statistics();
        report.add(prefix + "rollbacks_per_tick",
                   ratio(first.prediction.rollbacks, first.prediction.ticks));
        report.add(prefix + "bytes_per_client_tick",
                   ratio(first.connection.bytes_received, first.prediction.ticks));
        if (predicted.size() * 5 < ticks * screens_.size()) {
            report.failures.emplace_back("the ball was predicted for under a fifth of the time");
        }
        if (touches_ * 10 * tick_rate < ticks) {
            report.failures.emplace_back("the bots touched the ball less than once in ten seconds");
        }
    }

private:
    void note(std::size_t index, const entangle::Step& step) {
        Screen& screen = screens_[index];
        for (std::size_t body = 0; body < bodies_.size(); ++body) {
            const entt::entity copy = ground_.copy_of(ground_.sides[index], bodies_[body]);
            if (copy == entt::null || !step.registry().all_of<entangle::Active>(copy)) {
                continue;
            }
            const glm::vec3 position = step.registry().get<kit::Transform>(copy).position;
            screen.paths[body].set(step.tick(), position);
            if (body == 0) {
                screen.paths.back().set(step.tick(),
                                        seat_of(step.registry().get<kit::Transform>(copy)));
            }
            if (is_measuring_ && bodies_[body] == ball_ && !step.replaying()) {
                screen.predicted.push_back({static_cast<double>(step.tick()), position});
            }
        }
    }

    void note_truth() {
        const auto poses = ground_.harness.registry.view<kit::Transform>();
        const entangle::Tick tick = ground_.harness.server.tick();
        for (std::size_t body = 0; body < bodies_.size(); ++body) {
            truths_[body].set(tick, poses.get<kit::Transform>(bodies_[body]).position);
        }
        truths_.back().set(tick, seat_of(poses.get<kit::Transform>(bodies_[0])));
    }

    /// A correction is whatever moves a body in a frame, other than its path: the one that is now
    /// predicted, or else the server's. So entering and leaving prediction count too. The corner
    /// that interpolation cuts across a lost snapshot is counted apart.
    void look(std::size_t index) {
        const Ground::Side& side = ground_.sides[index];
        const entangle::Client& client = side.player.client;
        Screen& screen = screens_[index];
        const double tick = client.shown<TickCounter>(client.find_own<TickCounter>())->tick;
        const double last_view = std::exchange(screen.view_tick, client.view_tick());
        screen.snapshots.insert(static_cast<std::int64_t>(client.server_tick()));
        const bool is_first = screen.last_frame.empty();
        screen.last_frame.resize(screen.paths.size());
        for (std::size_t body = 0; body < screen.paths.size(); ++body) {
            const bool is_passenger = body == bodies_.size();
            const bool is_predicted = side.player.registry.all_of<entangle::Active>(
                ground_.copy_of(side, bodies_[is_passenger ? 0 : body]));
            const Screen::Sighting now{
                is_predicted ? tick : screen.view_tick,
                ground_.drawn(side, is_passenger ? passenger_ : bodies_[body]).position,
                is_predicted};
            const Screen::Sighting last = std::exchange(screen.last_frame[body], now);
            if (is_first) {
                continue;
            }
            const bool stays_predicted = is_predicted && last.is_predicted;
            const glm::vec3 way =
                stays_predicted ? screen.paths[body].at(tick) - screen.paths[body].at(last.tick)
                                : truths_[body].at(screen.view_tick) - truths_[body].at(last_view);
            const bool spans_loss =
                !stays_predicted && !screen.has_all(last_view, screen.view_tick);
            double& most = spans_loss ? cut_corner_ : correction_;
            most = std::max<double>(most, distance(now.position, last.position + way));
        }
        screen.drawn.push_back(screen.last_frame[bodies_.size() - 1]);
        const glm::vec3 seat = seat_of(ground_.drawn(side, bodies_[0]));
        seat_error_ =
            std::max<double>(seat_error_, distance(seat, ground_.drawn(side, passenger_).position));
    }

    void drive(std::size_t index) {
        if (index < bots_.size()) {
            const Ground::Side& side = ground_.sides[index];
            const entt::entity car = ground_.copy_of(side, bodies_[index]);
            const auto [pose, motion] = side.player.registry.get<kit::Transform, kit::Motion>(car);
            must(side.player.client.set_input(
                car, bots_[index].think(pose, motion, ground_.drawn(side, ball_).position)));
        }
    }

    [[nodiscard]] std::vector<double>
    errors_of(std::vector<Screen::Sighting> Screen::* list) const {
        std::vector<double> errors;
        for (const Screen& screen : screens_) {
            for (const Screen::Sighting& seen : screen.*list) {
                errors.push_back(
                    distance(seen.position, truths_[bodies_.size() - 1].at(seen.tick)));
            }
        }
        return errors;
    }

    Ground ground_;
    /// The four cars, and then the ball.
    std::vector<entt::entity> bodies_;
    entt::entity ball_ = entt::null;
    entt::entity passenger_ = entt::null;
    std::vector<Bot> bots_;
    std::vector<Screen> screens_;
    bool is_measuring_ = false;
    /// As in `Screen::paths`.
    std::vector<Path> truths_;
    std::vector<double> ball_speeds_;
    std::uint64_t touches_ = 0;
    double correction_ = 0;
    double cut_corner_ = 0;
    double seat_error_ = 0;
};

/// The share of a side's ticks that roll back while `give` sets its input in each.
double rollback_share(Ground& ground, std::size_t ticks, const std::function<void()>& give) {
    ground.harness.run(3 * tick_rate);
    const entangle::Client& client = ground.sides[0].player.client;
    const std::uint64_t before = client.statistics().prediction.rollbacks;
    for (std::size_t tick = 0; tick < ticks; ++tick) {
        give();
        ground.harness.run();
    }
    return ratio(client.statistics().prediction.rollbacks - before, ticks);
}

double drive_alone(std::size_t ticks, std::uint32_t seed) {
    Ground ground{{}, build_pitch, seed + 1};
    const Ground::Side& side = ground.join();
    const entt::entity car = ground.spawn_for(side, kit::vehicle, {{0, 1, 0}});
    Bot bot{1, seed};
    Random random{seed};
    glm::vec3 goal{0};
    return rollback_share(ground, ticks, [&] {
        const entt::entity own = ground.copy_of(side, car);
        // Some goals lie beyond the walls, so that the chassis collides too.
        if (random.chance(0.005)) {
            goal = {random.between(-45, 45), 0, random.between(-30, 30)};
        }
        const auto [pose, motion] = side.player.registry.get<kit::Transform, kit::Motion>(own);
        must(side.player.client.set_input(own, bot.think(pose, motion, goal)));
    });
}

double ride_platform(std::size_t ticks, std::uint32_t seed) {
    const auto circle = [](entangle::Step& step) {
        const float phase = static_cast<float>(step.tick() % 600) * (glm::two_pi<float>() / 600);
        for (auto [entity, motion] : step.view<kit::Platform, kit::Motion>().each()) {
            motion = {glm::vec3{std::cos(phase), std::sin(2 * phase), std::sin(phase)} * 3.0F,
                      {0, 0.4F, 0}};
        }
    };
    Ground ground{{}, [](entt::registry&) {}, seed + 1, circle};
    const Ground::Side& side = ground.join();
    const entt::entity deck = must(ground.harness.server.spawn_now(
        kit::platform, kit::Transform{}, kit::Collider{kit::Shape::box({12, 0.5F, 12})}));
    const entt::entity rider = ground.spawn_for(side, kit::character, {{0, 1.2F, 0}});
    Random random{seed};
    kit::Controls controls;
    const double share = rollback_share(ground, ticks, [&] {
        const glm::vec3 back =
            ground.drawn(side, deck).position - ground.drawn(side, rider).position;
        if (length(back) > 3) {
            controls.move = normalize(glm::vec2{back.x, back.z});
        } else if (random.chance(0.05)) {
            controls.move = {random.between(-0.6, 0.6), random.between(-0.6, 0.6)};
        }
        controls.jump = random.chance(0.005);
        must(side.player.client.set_input(ground.copy_of(side, rider), controls));
    });
    if (distance(ground.drawn(side, deck).position, ground.drawn(side, rider).position) > 9) {
        throw std::runtime_error{"the character has fallen off the platform"};
    }
    return share;
}

} // namespace

void play_match(std::size_t ticks, std::uint32_t seed, Report& report) {
    report.add("ticks", std::uint64_t{ticks});
    Match usual{{}, seed};
    usual.play(ticks);
    usual.report(ticks, "", report);
    // A football game would have every client predict all that moves on the pitch.
    Match whole{{.body = 200, .vehicle = 200}, seed};
    whole.play(ticks);
    whole.report(ticks, "whole_", report);
}

void count_lone_rollbacks(std::size_t ticks, std::uint32_t seed, Report& report) {
    add_bounded(report, "lone_vehicle_rollback_share", drive_alone(ticks, seed), 0.01);
    add_bounded(report, "platform_rollback_share", ride_platform(ticks, seed), 0.01);
}

} // namespace bench::football
