#include "client/prediction/command_outbox.hpp"

#include "support/game.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

/// A late spawn is refused once its press has been applied, so that must be known to the tick.
TEST(CommandOutbox, ExpectsEachEntitysLatePressesToTakeATickEach) {
    const Schema schema = game_schema();
    client::CommandOutbox outbox;
    for (std::int64_t tick = 0; tick < 12; ++tick) {
        protocol::Command press;
        press.ref.id = NetId{static_cast<std::uint64_t>(1 + tick % 4)};
        press.type = detail::catalog_of(schema).inputs.data();
        press.tick = Tick{tick};
        press.sight = {static_cast<double>(tick)};
        outbox.add(press);
    }
    wire::BitWriter out;
    outbox.delivered(outbox.write(out, 100'000), Tick{100});
    for (std::int64_t tick = 0; tick < 12; ++tick) {
        const Tick applied{101 + tick / 4};
        EXPECT_TRUE(outbox.may_apply_later(Tick{tick}, applied - 1)) << tick;
        EXPECT_FALSE(outbox.may_apply_later(Tick{tick}, applied)) << tick;
    }
}

} // namespace
} // namespace entangle::test
