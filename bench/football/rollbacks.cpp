#include "football/studies.hpp"
#include "meter.hpp"

namespace bench::football {

namespace {

constexpr int near_bodies = 30;
constexpr std::uint64_t ticks_per_rollback = 10;

/// Every body hops now and then, so that none sleeps.
void hop(entangle::Step& step) {
    for (auto [entity, identity, motion, material] :
         step.view<entangle::Identity, kit::Motion, kit::Material>().each()) {
        if ((step.tick() + static_cast<std::int64_t>(identity.ref.id)) % 25 == 0) {
            motion.linear.y += 1.2F;
        }
    }
}

/// A character among 30 crates that its client predicts, in a level of any size.
class Yard {
public:
    Yard(int statics, int far_bodies)
        : ground_{{}, [statics](entt::registry& registry) { build(registry, statics); }, 1, hop} {
        for (int index = 0; index < near_bodies + far_bodies; ++index) {
            const int far = index - near_bodies;
            const glm::vec2 cell =
                far < 0 ? glm::ivec2{index % 6, index / 6} : glm::ivec2{far % 32, far / 32};
            const glm::vec3 place = far < 0 ? glm::vec3{cell.x * 1.2 - 3, 0.5, cell.y * 1.2 + 1.5}
                                            : glm::vec3{cell.x * 2 + 30, 0.5, cell.y * 2 - 30};
            must(ground_.harness.server.spawn(kit::body, kit::Transform{place}));
        }
        ground_.harness.run(5 * tick_rate);
        side_.player.frozen = true;
    }

    /// The server shoves the character, and the client's next frames are timed.
    void shove() {
        ground_.harness.registry.get<kit::Transform>(own_).position.x += (sign_ = -sign_) * 0.05F;
        entangle::Client& client = side_.player.client;
        for (int tick = 0; tick < 12; ++tick) {
            ground_.harness.run();
            const entangle::PredictionStatistics before = client.statistics().prediction;
            const Duration start = Meter::thread_cpu_time();
            client.update(side_.player.now(), side_.player.systems);
            const double microseconds = 1000 * in_milliseconds(Meter::thread_cpu_time() - start);
            const entangle::PredictionStatistics after = client.statistics().prediction;
            const std::uint64_t replayed = after.ticks_replayed - before.ticks_replayed;
            if (after.ticks == before.ticks + 1 &&
                (replayed == 0 || replayed == ticks_per_rollback)) {
                (replayed == 0 ? plain_ : with_rollback_).push_back(microseconds);
            }
        }
    }

    /// What an update with a rollback takes beyond one without.
    [[nodiscard]] double rollback_us() const {
        if (with_rollback_.size() < 20 ||
            side_.player.registry.view<entangle::Active>().size() != near_bodies + 1) {
            throw std::runtime_error{"there were too few rollbacks of 10 ticks with 30 bodies"};
        }
        return quantile(with_rollback_, 0.5) - plain_us();
    }
    [[nodiscard]] double plain_us() const { return quantile(plain_, 0.5); }

private:
    static void build(entt::registry& registry, int statics) {
        add_block(registry, {0, -1, 0}, {1000, 2, 1000});
        for (int index = 0; index < statics; ++index) {
            add_block(registry, {index % 141 * -3 - 10, 1, index / 141 * 3 - 210}, {1, 2, 1});
        }
    }

    Ground ground_;
    /// With the ticks that a client keeps in hand, this makes ten.
    Ground::Side& side_ = ground_.join(130ms);
    entt::entity own_ = ground_.spawn_for(side_, kit::character, {{0, 0.9F, 0}});
    float sign_ = 1;
    std::vector<double> plain_;
    std::vector<double> with_rollback_;
};

} // namespace

void time_rollbacks(Report& report) {
    Yard empty{0, 0};
    Yard large{20'000, 1000};
    for (int shove = 0; shove < 100; ++shove) {
        empty.shove();
        large.shove();
    }
    report.add("plain_update_us_empty", empty.plain_us());
    report.add("plain_update_us_large", large.plain_us());
    report.add("rollback_us_empty", empty.rollback_us());
    report.add("rollback_us_large", large.rollback_us());
    add_bounded(report, "rollback_ratio", large.rollback_us() / empty.rollback_us(), 2);
}

} // namespace bench::football
