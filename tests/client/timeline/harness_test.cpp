#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(HarnessFrames, FollowThePlayersOwnLengths) {
    for (const Duration length : {4ms, 100ms}) {
        Match match;
        Guest& guest = match.join();
        guest.player.frame_length = [=] { return length; };
        std::vector<Time> frames;
        guest.watch = [&] { frames.push_back(guest.player.now()); };
        match.run(60);
        EXPECT_NEAR(static_cast<double>(frames.size()), static_cast<double>(1s / length), 1);
        for (std::size_t frame = 1; frame < frames.size(); ++frame) {
            ASSERT_EQ(frames[frame] - frames[frame - 1], length);
        }
    }
}

TEST(HarnessFrames, LeaveTheLinkMovingBetweenThem) {
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(40ms));
    guest.player.frame_length = [] { return 100ms; };
    match.run(30);
    std::int64_t most_behind = 0;
    guest.watch = [&] {
        most_behind =
            std::max(most_behind, match.server.tick() - guest.player.client.server_tick());
    };
    match.run(60);
    EXPECT_THAT(most_behind, ::testing::AllOf(::testing::Ge(1), ::testing::Le(2)));
}

TEST(HarnessFrames, GoOnWhileTheServerIsFrozen) {
    Match match;
    Guest& guest = match.join();
    int frames = 0;
    guest.watch = [&] { ++frames; };
    const Tick before = match.server.tick();
    match.server_frozen = true;
    match.run(4);
    EXPECT_EQ(match.server.tick(), before);
    EXPECT_EQ(frames, 4);
    match.server_frozen = false;
    match.run(1);
    EXPECT_EQ(match.server.tick(), before + 5);
}

} // namespace
} // namespace entangle::test
