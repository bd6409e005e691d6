#include "schema/blend.hpp"
#include "support/match.hpp"

#include <glm/gtc/quaternion.hpp>

#include <random>

namespace entangle::test {
namespace {

constexpr Duration frame_at_144_hz = Duration{1s} / 144;

/// A client that watches one entity, which the server sends 20 times a second.
struct Interpolation : ::testing::Test {
    Interpolation() {
        match.camera(guest, 0, 1000);
        match.run(120);
    }

    /// What is drawn in each frame of the next span.
    std::vector<float> film(Duration span) {
        std::vector<float> frames;
        for (const Time end = match.now() + span; match.now() < end;) {
            match.advance(frame_at_144_hz);
            if (const std::optional<float> x = guest.shown_x(mover)) {
                frames.push_back(*x);
            }
        }
        return frames;
    }

    [[nodiscard]] double view_delay() const {
        return static_cast<double>(match.server.tick() - Tick{}) - guest.client.view_tick();
    }

    Match match{{.ticks_per_send = 3}};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    entt::entity mover = match.place(0);
};

TEST_F(Interpolation, MovesEvenlyAtAnyFrameRate) {
    match.set_speed(mover, 6);
    film(2s);
    const std::vector<float> frames = film(2s);
    ASSERT_GT(frames.size(), 280U);
    for (std::size_t at = 1; at < frames.size(); ++at) {
        ASSERT_NEAR(frames[at] - frames[at - 1], 6.0F / 144, 0.01F) << at;
    }
    EXPECT_NEAR(match.x(mover) - frames.back(), view_delay() * 0.1, 0.02);
}

TEST_F(Interpolation, AStoppedEntityIsShownAtItsFinalValueExactly) {
    guest.set_loss(0.2);
    match.set_speed(mover, 6.1F);
    film(1s);
    match.set_speed(mover, 0);
    const std::vector<float> frames = film(2s);
    EXPECT_EQ(frames.back(), guest.get<Position>(mover).value.x);
    EXPECT_NEAR(frames.back(), match.x(mover), 0.0051F);
}

TEST_F(Interpolation, ARestingEntityWakesForANewStateOrALocalWrite) {
    film(3s);
    guest.get<Presented<Position>>(mover).value.value.x = 77;
    EXPECT_EQ(film(20ms).back(), 0);
    film(3s);
    match.set_speed(mover, 6);
    const std::vector<float> frames = film(1s);
    EXPECT_GT(frames.back(), 4);
    for (std::size_t at = 1; at < frames.size(); ++at) {
        ASSERT_NEAR(frames[at] - frames[at - 1], 3.0F / 144, 3.5F / 144) << at;
    }
}

TEST_F(Interpolation, AStopIsNotOvershotOnAGoodLink) {
    match.set_speed(mover, 6);
    film(1s);
    match.set_speed(mover, 0);
    EXPECT_THAT(film(1s), Each(::testing::Le(match.x(mover) + 0.006F)));
}

TEST_F(Interpolation, AnEntityThatRestedStartsFromRestAtTheRightTick) {
    match.run(30);
    const auto start = static_cast<double>(match.server.tick() - Tick{});
    match.set_speed(mover, 6);
    for (int tick = 0; tick < 30; ++tick) {
        match.run();
        const double moving_for = std::max(0.0, guest.client.view_tick() - start);
        ASSERT_NEAR(*guest.shown_x(mover), moving_for * 0.1, 0.1) << tick;
    }
}

TEST_F(Interpolation, AnEntityWhoseStopWasLostAlsoStartsAtTheRightTick) {
    match.set_speed(mover, 6);
    match.run(60 - static_cast<std::size_t>(match.server.tick() - Tick{}) % 3);
    guest.downlink().loss = 1;
    match.run(3);
    match.set_speed(mover, 0);
    match.run(3);
    guest.downlink().loss = 0;
    match.run(120);
    const float rest = *guest.shown_x(mover);
    const auto start = static_cast<double>(match.server.tick() - Tick{});
    match.x(mover) += 5;
    for (; guest.client.view_tick() <= start; match.run()) {
        ASSERT_EQ(*guest.shown_x(mover), rest);
    }
}

TEST(InterpolatedRest, IsNotReturnedToBecauseAStateWasOvertaken) {
    Match match{{.ticks_per_send = 3}};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 1000);
    const entt::entity mover = match.place(0);
    guest.downlink().script = [count = 0](Time, Bytes) mutable {
        return std::array{125ms, 125ms, 0ms}.at(static_cast<std::size_t>(++count % 3));
    };
    match.run(600);
    for (float shown = 0; match.x(mover) < 40; match.run()) {
        match.x(mover) += to_number(match.server.tick()) % 31 < 7 ? 1.0F : 0.0F;
        ASSERT_GE(*guest.shown_x(mover), std::min(std::exchange(shown, *guest.shown_x(mover)),
                                                  guest.get<Position>(mover).value.x));
    }
}

TEST_F(Interpolation, ExtrapolationIsBounded) {
    match.set_speed(mover, 10);
    film(1s);
    guest.set_loss(1);
    const std::vector<float> frames = film(1s);
    const float newest = guest.get<Position>(mover).value.x;
    EXPECT_GT(std::ranges::max(frames), newest);
    EXPECT_LE(std::ranges::max(frames), newest + 1.02F);
    EXPECT_GT(guest.client.statistics().prediction.starved_frames, 100U);
}

TEST_F(Interpolation, ATeleportDoesNotGlide) {
    match.x(mover) = 500;
    match.server.teleport(mover);
    const std::vector<float> frames = film(1s);
    EXPECT_THAT(frames, Each(::testing::AnyOf(0, 500)));
    EXPECT_EQ(frames.back(), 500);
}

TEST_F(Interpolation, TheDelayAdaptsToJitterAndLoss) {
    match.set_speed(mover, 1);
    film(3s);
    const double calm = view_delay();
    guest.downlink().jitter = 40ms;
    guest.downlink().loss = 0.1;
    film(10s);
    const PredictionStatistics before = guest.client.statistics().prediction;
    const std::vector<float> frames = film(10s);
    EXPECT_GT(view_delay(), calm + 1);
    EXPECT_LT(guest.client.statistics().prediction.starved_frames - before.starved_frames,
              frames.size() / 30);

    guest.downlink() = {.delay = 50ms};
    film(30s);
    EXPECT_LT(view_delay(), calm + 1.5);
}

TEST_F(Interpolation, EntitiesAppearAndVanishOnTheTimeline) {
    match.set_speed(mover, 1);
    match.run(60);
    const entt::entity brief = match.place(0);
    const NetRef ref = match.server.ref(brief);
    const auto born = static_cast<double>(match.server.tick() - Tick{});
    for (int tick = 0; tick < 70; ++tick) {
        if (tick == 30) {
            match.server.despawn(brief);
        }
        match.run();
        // The server's word on either end comes with its next send.
        const double age = guest.client.view_tick() - born;
        const std::size_t shown = guest.registry.view<Presented<Position>>().size() - 1;
        if (age < 0 || age > 34) {
            ASSERT_EQ(shown, 0U) << age;
        } else if (age > 4 && age < 28) {
            ASSERT_EQ(shown, 1U) << age;
        }
    }
    EXPECT_EQ(guest.client.resolve(ref), nobody);
}

TEST_F(Interpolation, AnEntityThatReturnsManyTimesNeverGlidesFromItsOldPlace) {
    for (const Kind kind : {Kind::mover, Kind::statue}) {
        mover = match.place(0, kind);
        for (int round = 1; round <= 12; ++round) {
            const float old_place = match.x(mover);
            match.registry.emplace<OwnerOnly>(mover);
            film(50ms * round);
            match.x(mover) = old_place + 50;
            match.health(mover) = round;
            match.registry.remove<OwnerOnly>(mover);
            ASSERT_THAT(film(500ms), Each(::testing::AnyOf(old_place, old_place + 50))) << round;
            ASSERT_EQ(guest.shown_x(mover), match.x(mover));
            ASSERT_EQ(guest.health(mover), round);
            ASSERT_TRUE(guest.holds<SimulatedProxy>(mover));
        }
    }
}

TEST_F(Interpolation, AnEntityThatTheBudgetStarvesNeverMovesBackOrAhead) {
    ASSERT_TRUE(match.server.set_budget(guest.id(), 128));
    for (int count = 0; count < 400; ++count) {
        match.set_speed(match.place(0), static_cast<float>(count % 9));
    }
    match.set_speed(mover, 3);
    film(3s);
    const std::vector<float> frames = film(3s);
    EXPECT_GT(match.statistics(guest).waiting_entities, 50U);
    EXPECT_TRUE(std::ranges::is_sorted(frames));
    EXPECT_GT(frames.back(), frames.front() + 6);
    EXPECT_LT(frames.back(), match.x(mover));
}

TEST_F(Interpolation, CanBeTurnedOff) {
    guest.client.set_smoothing({.interpolation = false});
    match.set_speed(mover, 6);
    const std::vector<float> frames = film(1s);
    EXPECT_EQ(frames.back(), guest.get<Position>(mover).value.x);
}

TEST(Blending, RowsGivesTheBitsThatBlendingTheirValuesDoes) {
    struct Mixed {
        float open = 0;
        float angle = 0;
        double bounded = 0;
        glm::quat rotation{1, 0, 0, 0};
        float exact = 0;
        std::int32_t count = 0;
    };
    SchemaBuilder types;
    types.component<Mixed>(1, "Mixed")
        .field("open", &Mixed::open, precision(0.01F))
        .field("angle", &Mixed::angle, angle(9))
        .field("bounded", &Mixed::bounded, precision(0.1F), range(-50, 50))
        .field("rotation", &Mixed::rotation, rotation(10))
        .field("exact", &Mixed::exact)
        .field("count", &Mixed::count);
    const Result<Schema> schema = types.build();
    ASSERT_TRUE(schema);
    const schema::Type& type =
        *schema::find(detail::catalog_of(*schema).components, entt::type_hash<Mixed>::value());
    using Raw = std::array<std::byte, sizeof(Mixed)>;
    std::mt19937 random{1};
    for (int round = 0; round < 500; ++round) {
        std::array<std::vector<wire::Lane>, 2> rows;
        std::array<Raw, 2> values{};
        for (std::size_t end = 0; end < 2; ++end) {
            for (const wire::LaneFormat format : type.lanes) {
                rows[end].push_back(wire::wrap(static_cast<wire::Lane>(random()), format));
            }
            type.dequantise(rows[end].data(), values[end].data());
        }
        const double fraction = round / 499.0;
        schema::blend(type, values[0].data(), values[1].data(), fraction, values[0].data());
        Raw out{};
        schema::blend_rows(type, rows[0].data(), rows[1].data(), fraction, out.data(),
                           values[1].data());
        ASSERT_EQ(out, values[0]) << round;
    }
}

TEST(InterpolatedRotation, TurnsTheShortWayAtAnEvenPace) {
    struct Facing {
        glm::quat turn{1, {0, 0, 0}};
        float yaw = 0;
    };
    Match match{{.ticks_per_send = 6}, game_schema([](SchemaBuilder& types) {
                    types.component<Facing>(100, "Facing")
                        .field("turn", &Facing::turn)
                        .field("yaw", &Facing::yaw, angle(16))
                        .interpolated();
                    types.archetype(Kind::extra, "Top").updates<Facing>();
                })};
    const entt::entity top = make(match.server, Kind::extra);
    const auto facing_at = [](double tick) {
        const auto yaw = static_cast<float>(std::remainder(tick * 0.4, glm::two_pi<double>()));
        return Facing{glm::angleAxis(yaw, glm::vec3{0, 0, 1}), yaw};
    };
    match.systems = [&](Step& step) {
        match.registry.get<Facing>(top) = facing_at(static_cast<double>(step.tick() - Tick{}));
    };
    const Guest& guest = match.join();
    match.run(180);
    for (int frame = 0; frame < 200; ++frame) {
        match.advance(frame_at_144_hz);
        const Facing shown = guest.get<Presented<Facing>>(top).value;
        const Facing real = facing_at(guest.client.view_tick());
        ASSERT_NEAR(std::abs(glm::dot(shown.turn, real.turn)), 1, 1e-5);
        ASSERT_NEAR(std::remainder(shown.yaw - real.yaw, glm::two_pi<float>()), 0, 0.01F);
    }
}

} // namespace
} // namespace entangle::test
