#include "support/match.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

struct Collections : ::testing::Test {
    Stash& stash() { return match.registry.get<Stash>(holder); }
    [[nodiscard]] const Stash& copy() const { return guest.get<Stash>(holder); }

    std::vector<std::string> warnings;
    Match match{{.on_warning = [this](std::string_view text) { warnings.emplace_back(text); }},
                stash_schema()};
    Guest& guest = match.join(typical_link());
    entt::entity crate = match.crate();
    entt::entity holder = *match.server.spawn_now(depot);
};

TEST_F(Collections, EveryKindArrivesAndFollowsPlainWrites) {
    for (int number = 0; number < 5; ++number) {
        stash() = stash_sample(number, crate);
        ASSERT_TRUE(match.catch_up());
        EXPECT_TRUE(copy() == stash_sample(number, guest.copy_of(crate))) << number;
    }
    stash() = {};
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(copy() == Stash{});
}

TEST_F(Collections, TravelInMessagesBothWays) {
    ASSERT_TRUE(match.catch_up());
    std::vector<Stash> heard;
    const auto listen = [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (const auto message = event.message<Stash>()) {
                heard.push_back(*message);
            }
        }
    };
    match.after_update = [&] { listen(match.server.events()); };
    guest.watch = [&] { listen(guest.client.events()); };
    ASSERT_TRUE(match.server.send(guest.id(), stash_sample(2, crate)));
    match.run(100);
    ASSERT_TRUE(guest.client.send(stash_sample(3, guest.copy_of(crate))));
    match.run(100);
    EXPECT_TRUE(heard ==
                (std::vector{stash_sample(2, guest.copy_of(crate)), stash_sample(3, crate)}));
}

TEST_F(Collections, AnEntryIsThereOnlyWhileTheClientHasItsKey) {
    const entt::entity secret = make(match.server, Kind::crate, OwnerOnly{});
    stash().grudges = {{crate, 1}, {secret, 2}, {nobody, 3}};
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(copy().grudges, ElementsAre(::testing::Pair(guest.copy_of(crate), 1)));

    match.registry.remove<OwnerOnly>(secret);
    match.registry.destroy(crate);
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(copy().grudges, ElementsAre(::testing::Pair(guest.copy_of(secret), 2)));
}

TEST_F(Collections, TheOrderOfAHashTableIsNoChange) {
    for (std::uint32_t serial = 0; serial < 100; ++serial) {
        stash().by_serial[serial * 7919] = {};
    }
    ASSERT_TRUE(match.catch_up());
    guest.events.clear();
    stash().by_serial.rehash(10'000);
    match.run(60);
    EXPECT_EQ(guest.events.count(On::component_changed), 0U);
}

TEST_F(Collections, AMapPastItsBoundKeepsItsLowestKeysAndWarns) {
    for (std::uint32_t serial = 0; serial < 5002; ++serial) {
        stash().by_serial[serial] = {};
    }
    match.run(200);
    EXPECT_EQ(copy().by_serial.size(), 5000U);
    EXPECT_FALSE(copy().by_serial.contains(5000));
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_THAT(warnings[0], HasSubstr("by_serial"));
}

TEST_F(Collections, AreExportedWithTheEntitiesThatTheyNameAndARange) {
    stash() = stash_sample(3, crate);
    match.registry.emplace<VisibleRange>(crate, 12.5F);
    Match other{{.first_id = NetId{1000},
                 .on_warning = [&](std::string_view text) { warnings.emplace_back(text); }},
                stash_schema()};
    const entt::entity adopted =
        other.server.adopt(*match.server.export_entities(std::array{holder}))->at(0);
    EXPECT_THAT(other.registry.get<Stash>(adopted).grudges, IsEmpty());
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("has lost an entry")));
    EXPECT_FALSE(other.registry.all_of<VisibleRange>(adopted));

    Match third{{.first_id = NetId{2000}}, stash_schema()};
    const std::vector<entt::entity> both =
        *third.server.adopt(*match.server.export_entities(std::array{holder, crate}));
    EXPECT_TRUE(third.registry.get<Stash>(both[0]) == stash_sample(3, both[1]));
    EXPECT_EQ(third.registry.get<VisibleRange>(both[1]).distance, 12.5F);
}

TEST_F(Collections, AreMeteredByFieldAndAddUp) {
    const TrafficMeter meter = *match.server.measure(guest.id());
    match.registry.emplace<Terrain>(holder);
    std::mt19937 random{1};
    for (int tick = 0; tick < 400; ++tick) {
        rummage(stash(), std::array{crate, holder}, random);
        ++match.registry.get<Terrain>(holder).cells.at(random() % 1000);
        match.run();
    }
    const Traffic traffic = meter.read();
    std::uint64_t bits = 0;
    std::set<std::string> names;
    for (const Traffic::Field& field : traffic.fields) {
        bits += field.bits;
        names.insert(field.name);
    }
    for (const Traffic::Item& overhead : traffic.overheads) {
        bits += overhead.bits;
    }
    EXPECT_EQ(bits, traffic.bytes * 8);
    EXPECT_THAT(names, ::testing::IsSupersetOf({"wares", "quests", "scores", "by_serial", "grudges",
                                                "explored", "friends", "order", "cells"}));
}

struct Cooldowns {
    std::map<std::uint8_t, int> ticks;
};
struct Command {
    std::variant<std::monostate, std::uint8_t> cast;
};

TEST(PredictedCollections, AMapIsPredictedFromAVariantInputAndRolledBack) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.component<Cooldowns>(100, "Cooldowns")
                        .field("ticks", &Cooldowns::ticks, max_size(8))
                        .predicted();
                    types.input<Command>(100, "Command").field("cast", &Command::cast);
                    types.archetype(Kind::extra, "Mage").updates<Cooldowns>();
                })};
    Guest& guest = match.join(LinkFaults::symmetric(150ms));
    match.systems = guest.player.systems = [](Step& step) {
        for (auto [mage, cooldowns, command] : step.view<Cooldowns, Command>().each()) {
            if (const auto* spell = std::get_if<std::uint8_t>(&command.cast)) {
                ++cooldowns.ticks[*spell];
            }
        }
    };
    const entt::entity mage = make(match.server, Kind::extra, Owner{guest.id()});
    match.run(30);
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(mage), Command{}));
    match.run(180);
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(mage), Command{std::uint8_t{3}}));
    match.run(2);
    EXPECT_TRUE(guest.get<Cooldowns>(mage).ticks.contains(3));
    EXPECT_THAT(match.registry.get<Cooldowns>(mage).ticks, IsEmpty());
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(mage), Command{}));
    match.run(60);
    EXPECT_EQ(guest.rollbacks(), 0U);

    match.registry.get<Cooldowns>(mage).ticks[7] = 1;
    match.run(60);
    EXPECT_EQ(guest.rollbacks(), 1U);
    EXPECT_EQ(guest.get<Cooldowns>(mage).ticks, match.registry.get<Cooldowns>(mage).ticks);
}

template <typename Field>
struct Holding {
    Field field;
};

template <typename Field>
Result<Schema> schema_holding(const auto&... options) {
    SchemaBuilder types;
    types.component<Holding<Field>>(1, "Holding")
        .field("field", &Holding<Field>::field, options...);
    return types.build();
}

TEST(CollectionSchemas, NeedABoundAndAKeyThatArrivesExactly) {
    EXPECT_TRUE(fails(schema_holding<std::map<int, int>>(), Cause::invalid_schema, "max_size"));
    EXPECT_TRUE(fails(schema_holding<std::set<int>>(), Cause::invalid_schema, "max_size"));
    EXPECT_TRUE(fails(schema_holding<std::variant<int, std::string>>(), Cause::invalid_schema,
                      "max_length"));
    EXPECT_TRUE(fails(schema_holding<std::set<float>>(max_size(4)), Cause::invalid_schema, "key"));
}

TEST(CollectionSchemas, HashWhatIsSentAndNotTheContainer) {
    const auto hash = [](const Result<Schema>& schema) { return schema->hash(); };
    const std::uint64_t map = hash(schema_holding<std::map<int, bool>>(max_size(4)));
    EXPECT_EQ(map, hash(schema_holding<std::unordered_map<int, bool>>(max_size(4))));
    EXPECT_NE(map, hash(schema_holding<std::map<int, bool>>(max_size(5))));
    EXPECT_NE(map, hash(schema_holding<std::map<bool, int>>(max_size(4))));
    EXPECT_NE(hash(schema_holding<std::set<int>>(max_size(4))),
              hash(schema_holding<std::vector<int>>(max_size(4))));
    EXPECT_NE(hash(schema_holding<std::variant<int, bool>>()),
              hash(schema_holding<std::variant<bool, int>>()));
}

TEST(CollectionSchemas, AMapWithASerializerOfTheGamesStillUsesIt) {
    using Table = std::map<float, int>;
    int written = 0;
    Match match{
        {}, game_schema([&](SchemaBuilder& types) {
            types.structure<Table>("Table").serializer(
                1, 8, [&](const Table&, std::vector<std::byte>&) { ++written; },
                [](Table&, Bytes) { return true; });
            types.component<Holding<Table>>(100, "Holding").field("field", &Holding<Table>::field);
            types.archetype(Kind::extra, "Extra").updates<Holding<Table>>();
        })};
    match.join();
    make(match.server, Kind::extra);
    EXPECT_TRUE(match.catch_up());
    EXPECT_GT(written, 0);
}

} // namespace
} // namespace entangle::test
