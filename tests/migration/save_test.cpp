#include "support/saves.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

struct Diary {
    std::string entry;
    entt::entity about = entt::null;
};
/// Its storage keeps a gap where one is removed.
struct Ledger {
    static constexpr bool in_place_delete = true;
    static constexpr std::size_t page_size = 32;
    std::map<int, int> debts;
};
struct Weather {
    int wind = 0;
};

Schema lasting_schema() {
    return game_schema([](SchemaBuilder& types) {
        describe_stash(types);
        types.saved<Diary>(120, "Diary")
            .field("entry", &Diary::entry, max_length(24))
            .field("about", &Diary::about);
        types.singleton<Weather>(121, "Weather").field("wind", &Weather::wind);
    });
}

struct Saves : ::testing::Test {
    /// What a refused load must leave as it was.
    static auto state_of(Match& match) {
        return std::tuple{match.server.tick(), match.registry.storage<entt::entity>().free_list(),
                          match.server.singleton<Weather>()->wind, save_of(match.server)};
    }

    [[nodiscard]] entt::handle twin(entt::entity entity) {
        const NetId id = before.server.ref(entity).id;
        for (const auto [found, identity] : after.registry.view<Identity>().each()) {
            if (identity.ref.id == id) {
                return {after.registry, found};
            }
        }
        throw std::logic_error{"the entity was not loaded"};
    }

    Match before{{}, lasting_schema()};
    Match after{{}, lasting_schema()};
};

TEST_F(Saves, AWorldComesBackWithItsTickIdsReferencesAndExactValues) {
    before.run(100);
    const entt::entity mover = make(before.server, Kind::mover, Position{{1.234567F, 0, 0}});
    const entt::entity holder = *before.server.spawn_now(depot, stash_sample(7, mover));
    before.registry.emplace<Diary>(holder, "dear diary", mover);
    before.server.singleton<Weather>()->wind = 12;

    const Loaded loaded = must(after.server.load(save_of(before.server)));
    EXPECT_THAT(loaded.losses, IsEmpty());
    EXPECT_EQ(loaded.entities.size(), 3U);
    EXPECT_EQ(after.server.tick(), before.server.tick());
    EXPECT_EQ(after.server.ref(twin(mover)), before.server.ref(mover));
    EXPECT_EQ(after.x(twin(mover)), 1.234567F);
    EXPECT_TRUE(twin(holder).get<Stash>() == stash_sample(7, twin(mover)));
    EXPECT_EQ(twin(holder).get<Diary>().entry, "dear diary");
    EXPECT_EQ(twin(holder).get<Diary>().about, twin(mover).entity());
    EXPECT_EQ(after.server.singleton<Weather>()->wind, 12);
    EXPECT_EQ(after.registry.view<Weather>().size(), 1U);

    const Guest& guest = after.join();
    after.camera(guest, 0, 10);
    EXPECT_TRUE(after.catch_up());
    EXPECT_TRUE(guest.has(twin(holder)) && !guest.holds<Diary>(twin(holder)));
}

TEST_F(Saves, RulesComeBackButOwnersDoNot) {
    const ClientId client = before.join().id();
    const entt::entity leader = make(before.server, Kind::crate, Owner{client}, OwnerOnly{},
                                     Rooms{{RoomId{7}}}, Importance{2.5F}, VisibleRange{9});
    const entt::entity member = make(before.server, Kind::crate, Group{leader}, AlwaysRelevant{},
                                     Expiry{before.server.tick() + 50}, Parent{leader});
    ASSERT_TRUE(after.server.load(save_of(before.server)));
    EXPECT_TRUE(twin(leader).all_of<OwnerOnly>() && !twin(leader).all_of<Owner>());
    EXPECT_THAT(twin(leader).get<Rooms>().ids, ElementsAre(RoomId{7}));
    EXPECT_EQ(twin(leader).get<Importance>().weight, 2.5F);
    EXPECT_EQ(twin(leader).get<VisibleRange>().distance, 9);
    EXPECT_EQ(twin(member).get<Group>().leader, twin(leader).entity());
    EXPECT_EQ(twin(member).get<Parent>().entity, twin(leader).entity());
    EXPECT_TRUE(twin(member).all_of<AlwaysRelevant>());
    EXPECT_EQ(twin(member).get<Expiry>().tick, after.server.tick() + 50);
}

TEST_F(Saves, NoIdIsGivenOutTwiceAcrossARestart) {
    const ClientId client = before.join().id();
    const entt::entity gone = before.crates(5).back();
    const NetId last = before.server.ref(gone).id;
    before.server.despawn(gone);
    EXPECT_EQ(must(after.server.load(save_of(before.server))).entities.size(), 5U);
    EXPECT_GT(after.server.ref(after.crate()).id, last);
    EXPECT_GT(after.join().id(), client);
}

TEST_F(Saves, ALocalEntityIsSavedAndOneWithNoArchetypeIsNot) {
    const entt::entity crate = before.crate();
    make(before.server, Kind::decal, Diary{"a plan", crate});
    before.registry.emplace<Diary>(before.registry.create(), "scrap");
    ASSERT_TRUE(after.server.load(save_of(before.server)));
    ASSERT_EQ(after.registry.view<Diary>().size(), 1U);
    const entt::entity decal = *after.server.entities(Kind::decal).begin();
    EXPECT_EQ(after.registry.get<Diary>(decal).about, twin(crate).entity());
}

TEST_F(Saves, ASaveIsOfItsMomentWhateverTheGameDoesNext) {
    const entt::entity holder = *before.server.spawn_now(depot);
    before.registry.replace<Stash>(holder, stash_sample(3, holder));
    const Save first = must(before.server.save());
    before.registry.replace<Stash>(holder, stash_sample(4, holder));
    const Save second = must(before.server.save());
    const Buffer expected = second.encode().bytes;
    before.registry.clear<Stash>();
    static_cast<void>(save_of(before.server));

    ASSERT_TRUE(after.server.load(first.encode().bytes));
    EXPECT_TRUE(twin(holder).get<Stash>() == stash_sample(3, twin(holder)));
    EXPECT_EQ(second.encode().bytes, expected);
}

TEST(Save, OfAStorageWithGapsHasEachValueOnItsEntity) {
    const Schema schema = game_schema([](SchemaBuilder& types) {
        types.saved<Ledger>(120, "Ledger").field("debts", &Ledger::debts, max_size(4));
    });
    Match before{{}, schema};
    const std::vector<entt::entity> crates = before.crates(120);
    for (int number = 0; const entt::entity crate : crates) {
        before.registry.emplace<Ledger>(crate).debts = {{number, 1}, {number + 500, 2}};
        ++number;
    }
    // At both ends of the storage, side by side, and at the end and the start of a page.
    for (const std::size_t gap : {0U, 5U, 6U, 31U, 64U, 119U}) {
        before.registry.erase<Ledger>(crates[gap]);
    }
    ASSERT_EQ(before.registry.storage<Ledger>().size(), crates.size());

    Match after{{}, schema};
    ASSERT_TRUE(after.server.load(save_of(before.server)));
    EXPECT_EQ(after.registry.storage<Ledger>().size(), 114U);
    for (const auto [crate, ledger] : before.registry.view<Ledger>().each()) {
        const entt::entity twin = after.server.resolve(before.server.ref(crate));
        EXPECT_EQ(after.registry.get<Ledger>(twin).debts, ledger.debts);
    }
}

TEST(Save, OutlivesItsServer) {
    const Save save = [] {
        Match match;
        make(match.server, Kind::crate, Label{noise(500)});
        return must(match.server.save());
    }();
    Match match;
    const entt::entity crate = must(match.server.load(save.encode().bytes)).entities.at(0);
    EXPECT_EQ(match.registry.get<Label>(crate).text, noise(500));
}

TEST_F(Saves, ACharacterIsLoadedAnyNumberOfTimes) {
    const entt::entity hero = before.crate(9);
    const entt::entity sword = make(before.server, Kind::crate, Parent{hero}, Health{3});
    before.registry.emplace<Target>(hero, sword);
    before.crate();
    const Buffer saved = save_of(before.server, hero);

    std::set ids{before.server.ref(hero).id, before.server.ref(sword).id};
    for (int time = 0; time < 3; ++time) {
        const std::vector copies = must(before.server.load(saved, {.ids = Ids::fresh})).entities;
        ASSERT_EQ(copies.size(), 2U);
        EXPECT_EQ(before.health(copies[0]), 9);
        EXPECT_EQ(before.registry.get<Target>(copies[0]).entity, copies[1]);
        EXPECT_EQ(before.registry.get<Parent>(copies[1]).entity, copies[0]);
        ids.insert({before.server.ref(copies[0]).id, before.server.ref(copies[1]).id});
    }
    EXPECT_EQ(ids.size(), 8U);
    EXPECT_EQ(before.registry.get<Target>(hero).entity, sword);
}

TEST_F(Saves, ACharacterThatHasLeftComesBackUnderItsIdAndReachesClients) {
    const Guest& guest = before.join(typical_link());
    const entt::entity home = before.crate();
    entt::entity hero = make(before.server, Kind::crate, Health{9}, Target{home});
    const NetId id = before.server.ref(hero).id;
    const Buffer saved = save_of(before.server, hero);
    for (int time = 0; time < 3; ++time) {
        ASSERT_TRUE(before.catch_up());
        before.registry.destroy(hero);
        hero = must(before.server.load(saved)).entities.at(0);
        EXPECT_EQ(before.server.ref(hero).id, id);
    }
    ASSERT_TRUE(before.catch_up());
    EXPECT_EQ(guest.get<Target>(hero).entity, guest.copy_of(home));
    EXPECT_EQ(guest.count(Kind::crate), 2U);
}

TEST_F(Saves, AnItemThatACharacterHasDroppedIsNotSavedWithIt) {
    const entt::entity hero = before.crate();
    const entt::entity item = make(before.server, Kind::crate, Parent{hero});
    before.registry.emplace<Target>(hero, item);
    before.server.despawn(item);
    const EncodedSave saved = must(before.server.save(std::array{hero})).encode();
    const Loaded loaded = must(after.server.load(saved.bytes, {.ids = Ids::fresh}));
    EXPECT_EQ(loaded.entities.size(), 1U);
    EXPECT_TRUE(saved.losses.empty() && loaded.losses.empty());
}

TEST_F(Saves, AReferenceToAnEntityThatCannotBeSavedIsReported) {
    const entt::entity gone = before.registry.create();
    const entt::entity crate =
        make(before.server, Kind::crate, Target{before.registry.create()}, Diary{"", gone});
    before.registry.destroy(gone);
    for (const Save& save : {*before.server.save(), *before.server.save(std::array{crate})}) {
        EXPECT_THAT(tally(save.encode().losses), ElementsAre("Target x1"));
    }
}

TEST_F(Saves, AReferenceThatComesToNameAnEntityOfAnotherRunIsReported) {
    const entt::entity pet = before.crate();
    const Buffer hero = save_of(before.server, make(before.server, Kind::crate, Target{pet}));
    after.crate();
    EXPECT_THAT(tally(must(after.server.load(hero, {.ids = Ids::fresh})).losses),
                ElementsAre("Target x1"));
}

TEST_F(Saves, ASecondLoadLeavesTheSingletonOfTheFirst) {
    before.server.singleton<Weather>()->wind = 12;
    ASSERT_TRUE(after.server.load(save_of(before.server)));
    before.server.singleton<Weather>()->wind = 13;
    const Loaded second = must(after.server.load(save_of(before.server), {.ids = Ids::fresh}));
    EXPECT_THAT(tally(second.losses), ElementsAre("Weather x1"));
    EXPECT_EQ(after.server.singleton<Weather>()->wind, 12);
}

TEST(Save, WhatContainersTakeInMemoryCountsTowardsTheLimit) {
    struct Shelves {
        std::vector<std::optional<std::array<double, 32>>> slots;
    };
    const Schema schema = game_schema([](SchemaBuilder& types) {
        types.saved<Shelves>(100, "Shelves").field("slots", &Shelves::slots, max_size(4000));
    });
    Match match{{}, schema};
    match.registry.emplace<Shelves>(match.crate()).slots.resize(4000);
    const Buffer saved = save_of(match.server);
    EXPECT_TRUE(fails(match.server.load(saved, {.ids = Ids::fresh, .max_bytes = 1'000'000}),
                      Cause::limit_exceeded));
    EXPECT_TRUE(match.server.load(saved, {.ids = Ids::fresh, .max_bytes = 1'100'000}));
}

TEST(Save, ARecipeCanTellThatItsEntityIsRestored) {
    Server* server = nullptr;
    const Schema schema = game_schema([&](SchemaBuilder& types) {
        types.recipe(Kind::crate, [&](entt::handle crate, Role) {
            if (!crate.all_of<Restored>()) {
                EXPECT_TRUE(server->spawn(Kind::mover, Parent{crate.entity()}));
            }
        });
    });
    Match before{{}, schema};
    Match after{{}, schema};
    server = &before.server;
    before.crate();
    const Buffer saved = save_of(before.server);
    server = &after.server;
    ASSERT_TRUE(after.server.load(saved));
    after.run(2);
    EXPECT_EQ(after.server.entities(Kind::mover).size(), 1U);
    EXPECT_TRUE(after.registry.view<Restored>().empty());
}

TEST_F(Saves, AnIdThatIsTakenFailsTheWholeLoad) {
    before.run(10);
    before.crates(3);
    before.server.singleton<Weather>()->wind = 12;
    after.crate(77);
    const auto untouched = state_of(after);
    EXPECT_TRUE(
        fails(after.server.load(save_of(before.server)), Cause::not_permitted, "Ids::fresh"));
    EXPECT_EQ(state_of(after), untouched);
}

TEST_F(Saves, ARunningServerKeepsItsTickAndItsSingletons) {
    before.run(100);
    before.crate();
    before.server.singleton<Weather>()->wind = 12;
    after.run(5);
    const Tick tick = after.server.tick();
    const Loaded loaded = must(after.server.load(save_of(before.server), {.ids = Ids::fresh}));
    EXPECT_THAT(tally(loaded.losses), ElementsAre("Weather x1"));
    EXPECT_EQ(loaded.entities.size(), 1U);
    EXPECT_EQ(after.server.tick(), tick);
    EXPECT_EQ(after.server.singleton<Weather>()->wind, 0);
}

TEST_F(Saves, ARecipeThatFailsUndoesTheLoad) {
    before.run(10);
    before.crates(3);
    Match picky{{}, game_schema([](SchemaBuilder& types) {
                    types.singleton<Weather>(121, "Weather").field("wind", &Weather::wind);
                    types.recipe(Kind::crate, [](entt::handle entity, Role) -> Result<> {
                        return entity.get<Health>().points == 2 ? Error{Cause::bad_data, "not two"}
                                                                : Result<>{};
                    });
                })};
    const auto untouched = state_of(picky);
    EXPECT_TRUE(fails(picky.server.load(save_of(before.server)), Cause::recipe_failed, "not two"));
    EXPECT_EQ(state_of(picky), untouched);
}

TEST_F(Saves, AValuePastItsBoundIsCutAndReported) {
    const entt::entity crate = make(before.server, Kind::crate, Diary{noise(30)});
    for (const Save& save : {*before.server.save(), *before.server.save(std::array{crate})}) {
        const EncodedSave encoded = save.encode();
        EXPECT_THAT(tally(encoded.losses), ElementsAre("Diary.entry x1"));
        ASSERT_TRUE(after.server.load(encoded.bytes, {.ids = Ids::fresh}));
    }
    for (const auto [entity, diary] : after.registry.view<Diary>().each()) {
        EXPECT_EQ(diary.entry, noise(30).substr(0, 24));
    }
}

TEST_F(Saves, NothingIsSavedOrLoadedInsideAStep) {
    const Buffer saved = save_of(before.server, before.crate());
    int steps = 0;
    before.systems = [&](Step&) {
        EXPECT_TRUE(fails(before.server.save(), Cause::not_permitted, "step"));
        EXPECT_TRUE(fails(before.server.load(saved, {.ids = Ids::fresh}), Cause::not_permitted));
        ++steps;
    };
    before.run(3);
    EXPECT_GT(steps, 0);
}

TEST_F(Saves, ABadOneIsRefusedWithItsCauseAndChangesNothing) {
    before.run(10);
    ASSERT_TRUE(before.server.spawn_now(depot, stash_sample(2, before.crate())));
    const Buffer good = save_of(before.server);
    const auto untouched = state_of(after);
    const auto refuses = [&](Bytes bytes, Cause cause, std::string_view words) {
        return fails(after.server.load(bytes), cause, words);
    };

    for (std::size_t size = 1; size < good.size(); ++size) {
        ASSERT_TRUE(refuses(Bytes{good}.first(size), Cause::bad_data, "cut off")) << size;
    }
    for (std::size_t place = 14; place < good.size(); ++place) {
        Buffer damaged = good;
        damaged[place] ^= std::byte{4};
        ASSERT_TRUE(refuses(damaged, Cause::bad_data, "damaged")) << place;
    }
    EXPECT_TRUE(refuses({}, Cause::bad_data, "empty"));
    EXPECT_TRUE(
        refuses(std::as_bytes(std::span{"a letter to the editor"}), Cause::bad_data, "not a save"));
    Buffer newer = good;
    newer[4] = std::byte{3};
    EXPECT_TRUE(refuses(resealed(newer), Cause::version_mismatch, "newer Entangle"));
    EXPECT_TRUE(fails(after.server.load(good, {.max_bytes = good.size() - 1}),
                      Cause::limit_exceeded, "LoadSettings::max_bytes"));

    Match chess{{}, schema_of([](SchemaBuilder& types) {
                    types.component<Trail>(3, "Rank").field("rank", &Trail::length);
                    types.archetype(Kind::crate, "Bishop").updates<Trail>();
                })};
    chess.server.spawn_now(Kind::crate).value();
    EXPECT_TRUE(refuses(save_of(chess.server), Cause::schema_mismatch, "another game"));
    EXPECT_EQ(state_of(after), untouched);
}

} // namespace
} // namespace entangle::test
