// What a save keeps and loses through each kind of patch.

#include "support/saves.hpp"

#include <map>
#include <set>
#include <variant>

namespace entangle::test {
namespace {

template <typename T>
struct One {
    T value{};
};

/// A game's state before a patch, and after loading it with the patch.
struct Patching {
    Patching(const Describe& old_types, const Describe& new_types)
        : before{{}, schema_of(old_types)},
          after{{.on_warning = [this](std::string_view text) { warnings.emplace_back(text); }},
                schema_of(new_types)} {}

    /// Returns the first entity that was loaded.
    entt::handle load() {
        const Loaded loaded = must(after.server.load(save_of(before.server)));
        losses = loaded.losses;
        return {after.registry, loaded.entities.empty() ? nobody : loaded.entities[0]};
    }

    std::vector<std::string> warnings;
    Match before;
    Match after;
    std::vector<Loss> losses;
};

template <typename T, typename... Options>
Describe one(Options... options) {
    return [=](SchemaBuilder& types) {
        types.component<One<T>>(1, "One").field("value", &One<T>::value, options...);
        types.archetype(Kind::crate, "Crate").may_have<One<T>>();
    };
}

/// The value after the patch, and whether a loss was reported.
template <typename New, typename Old>
std::pair<New, bool> carried(const Old& value, const Describe& old_types = one<Old>(),
                             const Describe& new_types = one<New>()) {
    Patching game{old_types, new_types};
    make(game.before.server, Kind::crate, One<Old>{value});
    const New loaded = game.load().get<One<New>>().value;
    for (const Loss& loss : game.losses) {
        EXPECT_THAT(loss.name, ::testing::StartsWith("One.value"));
        EXPECT_THAT(loss.message, ::testing::StartsWith(loss.name));
    }
    return {loaded, !game.losses.empty()};
}

template <typename T>
std::pair<T, bool> whole(T value) {
    return {std::move(value), false};
}
template <typename T>
std::pair<T, bool> lossy(T value) {
    return {std::move(value), true};
}

TEST(PatchedNumbers, AreKeptWhereTheyFitAndClampedWhereNot) {
    using Limits = std::numeric_limits<std::int64_t>;
    EXPECT_EQ(carried<std::int64_t>(std::int8_t{-128}), whole(std::int64_t{-128}));
    EXPECT_EQ(carried<std::int8_t>(-128), whole(std::int8_t{-128}));
    EXPECT_EQ(carried<std::int8_t>(-129), lossy(std::int8_t{-128}));
    EXPECT_EQ(carried<unsigned>(-1), lossy(0U));
    EXPECT_EQ(carried<std::int64_t>(~std::uint64_t{0}), lossy(Limits::max()));
    EXPECT_EQ(carried<std::uint64_t>(Limits::min()), lossy(std::uint64_t{0}));
    EXPECT_EQ(carried<int>(50, one<int>(), one<int>(range(-9, 9))), lossy(9));
    EXPECT_EQ(carried<int>(-5, one<int>(range(-5, 0)), one<int>(range(-900, 9))), whole(-5));
    EXPECT_EQ(carried<int>(true), whole(1));
    EXPECT_EQ(carried<bool>(2), lossy(true));
}

TEST(PatchedNumbers, CrossBetweenIntegersAndFloats) {
    EXPECT_EQ(carried<float>(1 << 24), whole(0x1p24F));
    EXPECT_EQ(carried<float>((1 << 24) + 1), lossy(0x1p24F));
    EXPECT_EQ(carried<int>(3.0F), whole(3));
    EXPECT_EQ(carried<int>(2.6F), lossy(3));
    EXPECT_EQ(carried<int>(std::nanf("")), lossy(0));
    EXPECT_EQ(carried<double>(0.1F), whole(double{0.1F}));
    EXPECT_EQ(carried<float>(0.1), lossy(0.1F));
}

TEST(PatchedNumbers, APrecisionIsOfTheWireAloneButARangeHolds) {
    const Describe fine = one<float>(precision(0.001F));
    EXPECT_EQ(carried<float>(1.2345F, fine, one<float>(precision(1))), whole(1.2345F));
    EXPECT_EQ(carried<float>(7.5F, fine, one<float>(precision(0.5F), range(0, 4))), lossy(4.0F));
}

TEST(PatchedContainers, TextIsCutBetweenCharacters) {
    const std::string text = "ab\xC3\xA9";
    const Describe old_types = one<std::string>(max_length(9));
    EXPECT_EQ(carried<std::string>(text, old_types, one<std::string>(max_length(4))), whole(text));
    EXPECT_EQ(carried<std::string>(text, old_types, one<std::string>(max_length(3))),
              lossy(std::string{"ab"}));
}

TEST(PatchedContainers, ListsArraysAndOptionalsBecomeEachOther) {
    using List = std::vector<int>;
    const Describe list = one<List>(max_size(3));
    EXPECT_EQ(carried<List>(std::array{1, 2}, one<std::array<int, 2>>(), list), whole(List{1, 2}));
    EXPECT_EQ((carried<std::array<int, 2>>(List{5}, list)), whole(std::array{5, 0}));
    EXPECT_EQ((carried<std::array<int, 2>>(List{5, 6, 7}, list)), lossy(std::array{5, 6}));
    EXPECT_EQ(carried<List>(std::optional{4}, one<std::optional<int>>(), list), whole(List{4}));
    EXPECT_EQ(carried<std::optional<int>>(4), whole(std::optional{4}));
    EXPECT_EQ(carried<int>(std::optional{4}), whole(4));
}

TEST(PatchedContainers, AListMayBecomeOptionalAndRequiredAgain) {
    using List = std::vector<int>;
    using Maybe = std::optional<List>;
    const Describe list = one<List>(max_size(3));
    const Describe maybe = one<Maybe>(max_size(3));
    EXPECT_EQ(carried<Maybe>(List{1, 2}, list, maybe), whole(Maybe{{1, 2}}));
    EXPECT_EQ(carried<List>(Maybe{{1, 2}}, maybe, list), whole(List{1, 2}));
}

TEST(PatchedContainers, AKeyThatNoLongerFitsTakesItsEntryWithIt) {
    using Old = std::map<int, int>;
    using New = std::map<std::uint8_t, std::int64_t>;
    EXPECT_EQ(carried<New>(Old{{-1, 1}, {0, 2}, {255, 3}, {256, 4}}, one<Old>(max_size(9)),
                           one<New>(max_size(9))),
              lossy(New{{0, 2}, {255, 3}}));
}

TEST(PatchedContainers, AVariantsAlternativesMayMoveComeAndGo) {
    using Old = std::variant<std::monostate, int, float>;
    using New = std::variant<float, entt::entity, int, std::monostate>;
    using Short = std::variant<std::monostate, int>;
    EXPECT_EQ(carried<New>(Old{7}), whole(New{7}));
    EXPECT_EQ(carried<New>(Old{0.5F}), whole(New{0.5F}));
    EXPECT_EQ(carried<New>(Old{}), whole(New{std::monostate{}}));
    EXPECT_EQ(carried<Short>(Old{0.5F}), lossy(Short{}));
}

TEST(PatchedContainers, AlternativesOfOneSizeMaySwap) {
    using Old = std::variant<std::int8_t, std::int64_t>;
    using New = std::variant<std::int64_t, std::int8_t>;
    EXPECT_EQ(carried<New>(Old{std::int8_t{7}}), whole(New{std::int8_t{7}}));
}

/// Structs that only their names tell apart.
template <char Name>
struct Mood {
    bool operator==(const Mood&) const = default;
};
template <char... Names>
using Moods = std::variant<Mood<Names>...>;

/// 'R' was once called 'B'.
template <char... Names>
Describe moods() {
    return [](SchemaBuilder& types) {
        const auto describe = [](auto mood, char name) { name == 'R' ? mood.formerly("B") : mood; };
        (describe(types.structure<Mood<Names>>(std::string{Names}), Names), ...);
        one<Moods<Names...>>()(types);
    };
}

template <char... Names>
auto mood_b_in() {
    return carried<Moods<Names...>>(Moods<'A', 'B'>{Mood<'B'>{}}, moods<'A', 'B'>(),
                                    moods<Names...>());
}

TEST(PatchedContainers, AStructInAVariantGoesByItsName) {
    EXPECT_EQ((mood_b_in<'B', 'A'>()), whole(Moods<'B', 'A'>{Mood<'B'>{}}));
    EXPECT_EQ((mood_b_in<'A', 'C', 'B'>()), whole(Moods<'A', 'C', 'B'>{Mood<'B'>{}}));
    EXPECT_EQ((mood_b_in<'A', 'C', 'R'>()), whole(Moods<'A', 'C', 'R'>{Mood<'R'>{}}));
    EXPECT_EQ((mood_b_in<'A', 'C', 'D'>()), lossy(Moods<'A', 'C', 'D'>{}));
}

TEST(MixedVariants, AClientSeesASwapThoughTheHashStays) {
    Match match{tolerant(), schema_of(moods<'A', 'B'>())};
    const entt::entity crate = make(match.server, Kind::crate, One<Moods<'A', 'B'>>{Mood<'B'>{}});
    const Guest& guest = match.connect({}, {}, schema_of(moods<'B', 'A'>()));
    match.run(30);
    EXPECT_EQ((guest.get<One<Moods<'B', 'A'>>>(crate).value.index()), 0U);
}

TEST(PatchedContainers, AFieldOfAnotherKindTakesItsDefault) {
    EXPECT_EQ(carried<std::string>(5, one<int>(), one<std::string>(max_length(9))),
              lossy(std::string{}));
}

struct Purse {
    int gold = 0;
    int silver = 0;
    int gems = 42;
};

/// The fields in this order. "coins" is the former name of `gold`.
Describe purse(const std::vector<std::string>& names, bool knows_former_name = true) {
    return [=](SchemaBuilder& types) {
        auto type = types.component<Purse>(1, "Purse");
        for (const std::string& name : names) {
            type.field(name, name == "silver" ? &Purse::silver
                             : name == "gems" ? &Purse::gems
                                              : &Purse::gold);
            if (name == "gold" && knows_former_name) {
                type.formerly("coins");
            }
        }
        types.archetype(Kind::crate, "Crate").updates<Purse>();
    };
}

std::array<int, 3> load_purse(Patching& game) {
    make(game.before.server, Kind::crate, Purse{1, 2, 3});
    const Purse loaded = game.load().get<Purse>();
    return {loaded.gold, loaded.silver, loaded.gems};
}

TEST(PatchedFields, GoByNameAndNewOnesTakeTheirDefaults) {
    Patching game{purse({"coins", "silver"}), purse({"gems", "silver", "gold"})};
    EXPECT_THAT(load_purse(game), ElementsAre(1, 2, 42));
    EXPECT_THAT(game.losses, IsEmpty());
}

TEST(PatchedFields, AFormerNameServesAPatchThatIsTakenBack) {
    Patching game{purse({"gems", "gold"}), purse({"coins"})};
    EXPECT_THAT(load_purse(game), ElementsAre(1, 0, 42));
    EXPECT_THAT(tally(game.losses), ElementsAre("Purse.gems x1"));
    EXPECT_THAT(game.warnings, ElementsAre(HasSubstr("Purse.gems is not in this game")));
}

TEST(PatchedFields, ASwapIsSeenThoughTheHashStays) {
    Patching game{purse({"gold", "silver"}), purse({"silver", "gold"})};
    EXPECT_THAT(load_purse(game), ElementsAre(1, 2, 42));
}

TEST(PatchedFields, ARenameThatIsNotDeclaredIsALossUnlessTheHashStays) {
    Patching grown{purse({"coins"}), purse({"gold", "silver"}, false)};
    EXPECT_THAT(load_purse(grown), ElementsAre(0, 0, 42));
    EXPECT_THAT(tally(grown.losses), ElementsAre("Purse.coins x1"));

    Patching same{purse({"coins"}), purse({"gold"}, false)};
    EXPECT_THAT(load_purse(same), ElementsAre(1, 0, 42));
    EXPECT_THAT(same.warnings, ElementsAre(HasSubstr("formerly()")));
}

TEST(PatchedFields, NothingIsGuessedOfAComponentThatTheHashLeavesOut) {
    const auto saved_with = [](const char* name) {
        return [=](SchemaBuilder& types) {
            types.saved<Purse>(1, "Purse").field(name, &Purse::gold);
            types.archetype(Kind::crate, "Crate");
        };
    };
    Patching game{saved_with("gold"), saved_with("days_banned")};
    EXPECT_THAT(load_purse(game), ElementsAre(0, 0, 42));
    EXPECT_THAT(tally(game.losses), ElementsAre("Purse.gold x1"));
}

TEST(PatchedFields, OneMayTakeTheNameThatAnotherHasGivenUp) {
    const Describe plain = [](SchemaBuilder& types) {
        types.saved<Purse>(1, "Purse").field("a", &Purse::gold).field("b", &Purse::silver);
        types.archetype(Kind::crate, "Crate");
    };
    const Describe shifted = [](SchemaBuilder& types) {
        types.saved<Purse>(1, "Purse")
            .field("b", &Purse::gold)
            .formerly("a")
            .field("c", &Purse::silver)
            .formerly("b");
        types.archetype(Kind::crate, "Crate");
    };
    for (const auto& [from, to] :
         {std::pair{plain, shifted}, {shifted, plain}, {shifted, shifted}}) {
        Patching game{from, to};
        EXPECT_THAT(load_purse(game), ElementsAre(1, 2, 42));
        EXPECT_THAT(game.losses, IsEmpty());
    }
}

TEST(PatchedFields, ALossCanBeRefused) {
    Patching game{purse({"gold", "silver"}), purse({"gold"})};
    make(game.before.server, Kind::crate);
    EXPECT_TRUE(fails(game.after.server.load(save_of(game.before.server), {.refuse_losses = true}),
                      Cause::schema_mismatch, "Purse.silver"));
    EXPECT_THAT(game.after.server.entities(Kind::crate), IsEmpty());
}

struct OldPurse {
    int silver = 0;
    entt::entity lender = entt::null;
};
struct NewPurse {
    int gold = 0;
    int gems = 0;
    std::vector<entt::entity> lenders;
};

void describe_old_purse(SchemaBuilder& types) {
    types.component<OldPurse>(1, "Purse")
        .field("silver", &OldPurse::silver)
        .field("lender", &OldPurse::lender);
    types.archetype(Kind::crate, "Crate").updates<OldPurse>();
}

ComponentBuilder<NewPurse> describe_new_purse(SchemaBuilder& types) {
    types.archetype(Kind::crate, "Crate").updates<NewPurse>();
    return types.component<NewPurse>(1, "Purse")
        .field("gold", &NewPurse::gold, range(0, 100))
        .field("gems", &NewPurse::gems)
        .field("lenders", &NewPurse::lenders, max_size(4))
        .version(2);
}

void describe_upgraded_purse(SchemaBuilder& types) {
    types.structure<OldPurse>("OldPurse")
        .field("silver", &OldPurse::silver)
        .field("lender", &OldPurse::lender);
    describe_new_purse(types).upgrade_from<OldPurse>(1, [](const OldPurse& old, NewPurse& now) {
        now.gold = old.silver / 10;
        now.lenders = {old.lender};
    });
}

TEST(Upgrades, TheGamesFunctionCarriesWhatHasChangedItsMeaning) {
    Patching game{describe_old_purse, describe_upgraded_purse};
    const entt::entity lender = make(game.before.server, Kind::crate, OldPurse{5000});
    const NetRef debtor =
        game.before.server.ref(make(game.before.server, Kind::crate, OldPurse{70, lender}));
    game.load();
    const auto& loaded = game.after.registry.get<NewPurse>(game.after.server.resolve(debtor));
    EXPECT_EQ(loaded.gold, 7);
    ASSERT_THAT(loaded.lenders,
                ElementsAre(game.after.server.resolve(game.before.server.ref(lender))));
    EXPECT_EQ(game.after.registry.get<NewPurse>(loaded.lenders[0]).gold, 100);
    EXPECT_THAT(tally(game.losses), ElementsAre("Purse x1"));
}

TEST(Upgrades, WithoutAFunctionAnotherVersionIsNotMisread) {
    Patching game{describe_old_purse, describe_new_purse};
    make(game.before.server, Kind::crate, OldPurse{70});
    EXPECT_EQ(game.load().get<NewPurse>().gold, 0);
    ASSERT_EQ(game.losses.size(), 1U);
    EXPECT_THAT(game.losses[0].message, HasSubstr("has no upgrade_from() to version 2"));
}

/// A component that is also the field of another, whose version 2 has a function.
Describe bank(std::uint32_t health_version, std::uint32_t bank_version) {
    return [=](SchemaBuilder& types) {
        using Bank = One<Health>;
        types.component<Health>(1, "Health")
            .field("points", &Health::points)
            .version(health_version);
        auto outer =
            types.saved<Bank>(2, "Bank").field("value", &Bank::value).version(bank_version);
        if (bank_version == 2) {
            outer.upgrade_from<Bank>(
                1, [](const Bank& old, Bank& now) { now.value.points = old.value.points / 10; });
        }
        types.archetype(Kind::crate, "Crate");
    };
}

TEST(Upgrades, AFieldWhoseTypeHasAnotherVersionIsNotMisread) {
    for (const std::uint32_t version : {1U, 2U}) {
        Patching game{bank(1, 1), bank(2, version)};
        make(game.before.server, Kind::crate, One<Health>{{100}});
        EXPECT_EQ(game.load().get<One<Health>>().value.points, version == 2 ? 10 : 0);
        EXPECT_EQ(game.losses.size(), version == 2 ? 0U : 1U);
    }
}

TEST(Upgrades, ServeAClientOfAnOlderServerToo) {
    Match match{tolerant(), schema_of(describe_old_purse)};
    const entt::entity lender = make(match.server, Kind::crate);
    const entt::entity debtor = make(match.server, Kind::crate, OldPurse{70, lender});
    const Guest& guest = match.connect({}, {}, schema_of(describe_upgraded_purse));
    match.run(30);
    match.registry.get<OldPurse>(debtor).silver = 90;
    match.run(10);
    EXPECT_EQ(guest.get<NewPurse>(debtor).gold, 9);
    EXPECT_THAT(guest.get<NewPurse>(debtor).lenders, ElementsAre(guest.copy_of(lender)));
}

void describe_health(SchemaBuilder& types) {
    types.component<Health>(1, "Health").field("points", &Health::points);
}

TEST(PatchedArchetypes, OneThatIsGoneTakesItsEntitiesAndHidesTheirChildren) {
    const Describe kept = [](SchemaBuilder& types) {
        types.component<Target>(2, "Target").field("entity", &Target::entity);
        types.archetype(Kind::crate, "Crate").may_have<Target>();
    };
    Patching game{[&](SchemaBuilder& types) {
                      kept(types);
                      types.archetype(Kind::extra, "Vault");
                  },
                  kept};
    const entt::entity vault = make(game.before.server, Kind::extra, OwnerOnly{});
    make(game.before.server, Kind::crate, Parent{vault}, Target{vault});
    const entt::handle crate = game.load();
    EXPECT_THAT(tally(game.losses), UnorderedElementsAre("Vault x1", "Crate x1"));
    EXPECT_EQ(crate.get<Target>().entity, nobody);
    const Guest& guest = game.after.join();
    game.after.run(20);
    EXPECT_FALSE(guest.has(crate));
}

TEST(PatchedArchetypes, ASaveOfWhichNothingIsLeftIsRefused) {
    Patching game{[](SchemaBuilder& types) {
                      describe_health(types);
                      types.archetype(Kind::crate, "Crate").updates<Health>();
                  },
                  describe_health};
    game.before.crate();
    EXPECT_TRUE(fails(game.after.server.load(save_of(game.before.server)), Cause::schema_mismatch,
                      "Crate is not in this game"));
}

TEST(PatchedArchetypes, ANewComponentComesWithItsDefault) {
    Patching game{
        [](SchemaBuilder& types) {
            describe_health(types);
            types.archetype(Kind::crate, "Crate").updates<Health>();
        },
        [](SchemaBuilder& types) {
            describe_health(types);
            types.component<Purse>(2, "Purse").field("gems", &Purse::gems);
            types.component<Shield>(3, "Shield");
            types.archetype(Kind::crate, "Box").updates<Health, Purse>().may_have<Shield>();
        }};
    game.before.crate(8);
    const entt::handle crate = game.load();
    EXPECT_EQ(crate.get<Health>().points, 8);
    EXPECT_EQ(crate.get<Purse>().gems, 42);
    EXPECT_FALSE(crate.all_of<Shield>());
    EXPECT_THAT(game.losses, IsEmpty());
}

TEST(PatchedArchetypes, ASecretIsNotPublishedByAnIdThatIsUsedAgain) {
    Patching game{[](SchemaBuilder& types) {
                      types.saved<Health>(1, "Password").field("points", &Health::points);
                      types.archetype(Kind::crate, "Crate");
                  },
                  [](SchemaBuilder& types) {
                      describe_health(types);
                      types.archetype(Kind::crate, "Crate").updates<Health>();
                  }};
    game.before.crate(1234);
    EXPECT_EQ(game.load().get<Health>().points, 0);
    EXPECT_THAT(tally(game.losses), ElementsAre("Password x1"));
}

TEST(PatchedTickRate, AnEntityLivesAsManySecondsAsItHadLeft) {
    const auto at = [](std::uint32_t rate) {
        return [=](SchemaBuilder& types) {
            types.tick_rate(rate);
            types.archetype(Kind::crate, "Crate");
        };
    };
    Patching game{at(60), at(20)};
    game.before.run(50);
    make(game.before.server, Kind::crate, Expiry{game.before.server.tick() + 120});
    EXPECT_EQ(game.load().get<Expiry>().tick, game.before.server.tick() + 40);
}

} // namespace
} // namespace entangle::test
