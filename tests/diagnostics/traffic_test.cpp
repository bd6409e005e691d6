#include "support/match.hpp"
#include "support/pair.hpp"

#include <numeric>
#include <random>

namespace entangle::test {
namespace {

template <typename Items>
std::uint64_t sum_of(const Items& items) {
    return std::accumulate(items.begin(), items.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& item) { return sum + item.bits; });
}

std::uint64_t itemised_bits(const Traffic& traffic) {
    return sum_of(traffic.fields) + sum_of(traffic.messages) + sum_of(traffic.overheads);
}

std::uint64_t bits_of(const std::vector<Traffic::Item>& items, std::string_view name) {
    const auto found = std::ranges::find(items, name, &Traffic::Item::name);
    return found == items.end() ? 0 : found->bits;
}

std::map<std::string, std::uint64_t> by_field(const Traffic& traffic) {
    std::map<std::string, std::uint64_t> bits;
    for (const Traffic::Field& field : traffic.fields) {
        bits[field.archetype + " " + field.component + " " + field.name] = field.bits;
    }
    return bits;
}

/// More lanes than fit under one change flag.
struct Gauges {
    std::array<std::uint8_t, 12> levels{};
    std::uint16_t wide = 0;
};

Schema with_gauges() {
    return game_schema([](SchemaBuilder& types) {
        types.component<Gauges>(100, "Gauges")
            .field("levels", &Gauges::levels)
            .field("wide", &Gauges::wide);
        types.archetype(Kind::extra, "Panel").updates<Gauges>();
    });
}

/// Makes every kind of record and message, at random.
class Commotion {
public:
    explicit Commotion(Pair& pair) : pair_{&pair} {
        const ClientId client = pair.client.id();
        make(pair.server, Kind::pawn, Owner{client}, Viewpoint{client, 20});
        for (std::size_t index = 0; index < 150; ++index) {
            movers_.push_back(make(pair.server, Kind::mover, Position{{below(40), 0, 0}},
                                   Velocity{{below(9) - 4, below(3), 0}}));
            crates_.push_back(new_crate());
        }
    }

    void stir() {
        entt::registry& registry = pair_->registry;
        entt::entity& crate = pick(crates_);
        const entt::entity mover = pick(movers_);
        registry.get<Health>(pick(movers_)).points += below(300);
        registry.get<Velocity>(pick(movers_)).value.x = static_cast<float>(below(9) - 4);
        const auto length = static_cast<std::size_t>(below(8) == 0 ? below(3000) : below(30));
        const Words words{1, noise(length), mover};
        const std::array<std::function<void()>, 10> deeds{
            [&] { registry.emplace_or_replace<Label>(crate, words.text); },
            [&] { registry.emplace_or_replace<Target>(crate, mover); },
            [&] { registry.remove<Label, Target>(crate); },
            [&] { registry.emplace_or_replace<Owner>(crate, pair_->client.id()); },
            [&] { registry.emplace_or_replace<Group>(crate, pick(crates_)); },
            [&] { registry.destroy(std::exchange(crate, new_crate())); },
            [&] { pair_->server.teleport(mover); },
            [&] { EXPECT_TRUE(pair_->server.send(Recipients::all(), Chat{words})); },
            [&] { EXPECT_TRUE(pair_->server.send(Recipients::all(), Notice{words})); },
            [&] { EXPECT_TRUE(pair_->server.send(Recipients::all(), Ping{words})); }};
        pick(deeds)();
        pair_->tap.block_incoming = below(5) == 0;
    }

private:
    int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
    template <typename List>
    auto pick(List& list) -> decltype(list[0]) {
        return list[random_() % list.size()];
    }
    entt::entity new_crate() {
        return make(pair_->server, Kind::crate, Ammo{3}, Bounty{900}, Skin{below(99)});
    }

    Pair* pair_;
    std::mt19937 random_{7};
    std::vector<entt::entity> movers_;
    std::vector<entt::entity> crates_;
};

class TrafficUnderBudget : public ::testing::TestWithParam<std::size_t> {};

TEST_P(TrafficUnderBudget, AddsUpToWhatTheTransportWasHanded) {
    Pair pair{{.budget = GetParam()}};
    while (pair.server.clients().empty()) {
        pair.run();
    }
    const TrafficMeter meter = *pair.server.measure(pair.server.clients()[0]);
    pair.join();
    Commotion commotion{pair};
    for (int tick = 0; tick < 700; ++tick) {
        commotion.stir();
        // A blackout that outlasts the history, and a new connection.
        pair.tap.block_outgoing = tick > 300 && tick < 380;
        if (tick == 500) {
            pair.tap.cut();
        }
        pair.run();
        const Traffic traffic = meter.read();
        ASSERT_EQ(itemised_bits(traffic), traffic.bytes * 8) << "at tick " << tick;
        if (tick < 500) {
            // The tap does not hear what is sent to a connection that it has dropped.
            ASSERT_EQ(traffic.datagrams, pair.tap.incoming.size());
            ASSERT_EQ(traffic.bytes, std::accumulate(pair.tap.incoming.begin(),
                                                     pair.tap.incoming.end(), std::size_t{0},
                                                     [](std::size_t sum, const Datagram& datagram) {
                                                         return sum + datagram.size();
                                                     }));
        }
    }
    const Traffic traffic = meter.read();
    EXPECT_EQ(traffic.bytes,
              pair.server.statistics().bytes_sent + bits_of(traffic.overheads, "handshake") / 8);
    EXPECT_EQ(traffic.messages.size(), 3U);
    EXPECT_EQ(traffic.overheads.size(), 11U);
    EXPECT_EQ(bits_of(traffic.overheads, "earlier transfers"), 0U);
    for (const char* field : {"Crate Label text", "Crate Target entity", "Crate Ammo rounds",
                              "Crate Bounty gold", "Crate Skin ", "Mover Position value.y"}) {
        EXPECT_GT(by_field(traffic)[field], 0U) << field;
    }
}

INSTANTIATE_TEST_SUITE_P(Traffic, TrafficUnderBudget, ::testing::Values(0, 200, 2000));

TEST(Traffic, BooksEachChangeToItsOwnField) {
    Match match{{}, with_gauges()};
    const Guest& guest = match.join();
    const entt::entity panel = make(match.server, Kind::extra);
    const entt::entity crate = make(match.server, Kind::crate, Label{});
    ASSERT_TRUE(match.catch_up());
    const TrafficMeter meter = *match.server.measure(guest.id());
    match.registry.get<Gauges>(panel).levels[9] = 200;
    match.registry.get<Label>(crate).text = noise(100);
    match.run();

    const Traffic traffic = meter.read();
    EXPECT_THAT(
        by_field(traffic),
        ElementsAre(::testing::Pair("Crate Label text",
                                    ::testing::AllOf(::testing::Gt(800), ::testing::Lt(824))),
                    ::testing::Pair("Panel Gauges levels[9]", 8)));
    EXPECT_EQ(itemised_bits(traffic), traffic.bytes * 8);
}

TEST(Traffic, BooksLargeValuesAndMessagesToTheirNames) {
    Match match;
    const Guest& guest = match.join();
    const TrafficMeter meter = *match.server.measure(guest.id());
    make(match.server, Kind::crate, Label{noise(50'000)});
    ASSERT_TRUE(match.server.send(guest.id(), Notice{{1, noise(20'000)}}));
    match.run(2);
    const TrafficMeter late = *match.server.measure(guest.id());
    ASSERT_TRUE(match.catch_up());

    EXPECT_EQ(by_field(meter.read())["Crate Label text"] / 8 / 10, 5'000U);
    EXPECT_EQ(bits_of(meter.read().messages, "Notice") / 8 / 10, 2'000U);
    EXPECT_GT(bits_of(late.read().overheads, "earlier transfers"), 0U);
    EXPECT_EQ(itemised_bits(late.read()), late.read().bytes * 8);
}

TEST(Traffic, AMeterFollowsOneClientAndOutlivesTheServer) {
    std::optional<TrafficMeter> meter;
    std::uint64_t sent = 0;
    {
        Match match;
        const Guest& guest = match.join();
        const Guest& other = match.join();
        EXPECT_TRUE(fails(match.server.measure(ClientId{99}), Cause::unknown_client));
        meter = *match.server.measure(guest.id());
        make(match.server, Kind::crate, Owner{other.id()}, OwnerOnly{});
        sent = match.bytes_over(guest, 30);
    }
    EXPECT_EQ(meter->read().bytes, sent);
    EXPECT_THAT(meter->read().fields, IsEmpty());
}

TEST(PhaseTimes, FollowTheClockThatTheGameLends) {
    Time clock{};
    Match match{{.interest = {.predicate = [&](ClientId, entt::entity) {
                     clock += 1ms;
                     return true;
                 }}}};
    match.join();
    match.crate();
    match.systems = [&](Step&) { clock += 5ms; };
    match.run(3);
    EXPECT_EQ(match.server.statistics().time.simulate, 0ms);

    match.server.set_clock([&] { return clock += 1ns; });
    match.run(10);
    const PhaseTimes time = match.server.statistics().time;
    EXPECT_EQ(time.simulate, 50ms + 10ns);
    EXPECT_EQ(time.interest, 10ms + 10ns);
    EXPECT_THAT((std::array{time.receive, time.capture, time.encode, time.send}),
                ElementsAre(10ns, 10ns, 10ns, 20ns));
}

} // namespace
} // namespace entangle::test
