// Saves and recordings open after any patch, with every kept field right and every loss reported.

#include "addons/recording/random_game.hpp"
#include "addons/recording/support.hpp"

#include <ranges>
#include <set>

namespace entangle::test::random_game {
namespace {

/// By the identities of the fields, of the types that the entity has.
struct Snapshot {
    ArchetypeId archetype;
    std::map<std::uint32_t, std::map<int, Content>> types{};
};
using WorldState = std::map<NetRef, Snapshot>;
using Tally = std::map<std::string, std::uint64_t>;

/// A list's elements are counted with the list.
Tally tally_by_field(const std::vector<Loss>& losses) {
    Tally counts;
    for (const Loss& loss : losses) {
        counts[loss.name.substr(0, loss.name.find('['))] += loss.count;
    }
    return counts;
}

/// Compares a world after a patch with the one before, and works out what must have been lost.
class Oracle {
public:
    enum class Source : bool { save, recording };

    Oracle(const Game& before, const Game& after, Source source)
        : before_{&before},
          after_{&after},
          is_save_{source == Source::save},
          has_same_hash_{before.schema().hash() == after.schema().hash()} {}

    void check(const WorldState& state, const World& world) {
        for (const auto& [ref, snapshot] : state) {
            const entt::const_handle entity{world.registry(), world.resolve(ref)};
            ASSERT_EQ(entity.entity() != nobody, is_kept(snapshot));
            if (!is_kept(snapshot)) {
                ++lost["Kind" + std::to_string(snapshot.archetype.value)];
                continue;
            }
            for (const Type& now : after_->types) {
                const Type* old = before_->find(now.id);
                ASSERT_EQ(find_slots(entity, now) != nullptr,
                          snapshot.types.contains(now.id) && is_held(*old) && is_held(now));
            }
            for (const auto& [id, contents] : snapshot.types) {
                const Type& old = *before_->find(id);
                const Type* now = after_->find(id);
                if (now != nullptr && is_held(old) && is_held(*now)) {
                    check_type(old, *now, contents, *find_slots(entity, *now), state, world);
                } else if (is_held(old)) {
                    ++lost[old.name];
                }
            }
        }
    }

    Tally lost;
    std::uint64_t numbers_checked = 0;

private:
    [[nodiscard]] bool is_kept(const Snapshot& snapshot) const {
        return std::ranges::count(after_->archetypes, snapshot.archetype) > 0;
    }
    [[nodiscard]] bool is_held(const Type& type) const { return is_save_ || !type.is_only_saved; }

    static const Field* find(const Type& type, int identity) {
        const auto found = std::ranges::find(type.fields, identity, &Field::identity);
        return found != type.fields.end() ? &*found : nullptr;
    }

    /// Under one hash, a new field in the place of a removed one counts as that one renamed.
    [[nodiscard]] const Field* source_of(const Type& old, const Type& now,
                                         std::size_t place) const {
        const Field* same = find(old, now.fields[place].identity);
        const bool is_guessed = same == nullptr && has_same_hash_ && !now.is_only_saved &&
                                find(now, old.fields[place].identity) == nullptr;
        return is_guessed ? &old.fields[place] : same;
    }

    void check_type(const Type& old, const Type& now, const std::map<int, Content>& contents,
                    const Slots& slots, const WorldState& state, const World& world) {
        std::set<const Field*> taken;
        for (std::size_t place = 0; const Field& field : now.fields) {
            SCOPED_TRACE(now.name + "." + field.names.back());
            const Field* source = source_of(old, now, place++);
            Content expected =
                source != nullptr ? contents.at(source->identity) : read(Slots{}, field, world);
            double slack = 0;
            if (source != nullptr) {
                taken.insert(source);
                note(old, *source, fit(expected, field));
                const bool is_rounded =
                    !is_save_ && source->slot >= Slot::real && source->slot <= Slot::precise;
                slack = is_rounded ? double{source->step} / 2 : 0;
            }
            const Content found = read(slots, field, world);
            // A float's last digit at 2,000.
            EXPECT_THAT(found.numbers,
                        ::testing::Pointwise(::testing::DoubleNear(is_save_ ? 0 : slack + 0.0003),
                                             expected.numbers));
            EXPECT_EQ(found.link,
                      expected.link && is_kept(state.at(expected.link)) ? expected.link : NetRef{});
            numbers_checked += found.numbers.size();
        }
        for (const Field& field : old.fields) {
            note(old, field, taken.contains(&field) ? 0 : 1);
        }
    }

    void note(const Type& type, const Field& field, std::uint64_t count) {
        if (count > 0) {
            lost[type.name + "." + field.names.back()] += count;
        }
    }

    const Game* before_;
    const Game* after_;
    bool is_save_;
    bool has_same_hash_;
};

/// A match of a random game, and that game some patches later.
struct Trial {
    explicit Trial(std::uint32_t seed) : random{seed} {
        for (auto left = random() % 12; left > 0; --left) {
            after.patch();
        }
        for (std::size_t count = 0; count < 9; ++count) {
            entities.push_back(*match.server.spawn_now(before.archetypes[count % 3]));
        }
    }

    /// Changes the world at random. One entity of each archetype has every type.
    WorldState stir() {
        WorldState state;
        for (const entt::entity entity : entities) {
            const entt::handle handle{match.registry, entity};
            Snapshot snapshot{handle.get<Identity>().archetype};
            for (const Type& type : before.types) {
                if (state.size() >= 3 && find_slots(handle, type) == nullptr && random() % 3 > 0) {
                    continue;
                }
                Slots& slots = add_slots(handle, type);
                for (const Field& field : type.fields) {
                    if (random() % 3 > 0) {
                        shuffle(slots, field, entities[random() % entities.size()], random);
                    }
                    snapshot.types[type.id][field.identity] = read(slots, field, match.server);
                }
            }
            state.emplace(match.server.ref(entity), std::move(snapshot));
        }
        return state;
    }

    std::mt19937 random;
    Game before{random};
    Game after = before;
    testing::Harness match{before.schema()};
    std::vector<entt::entity> entities;
};

/// Shows that the seeds have tried something.
struct Coverage {
    void add(const Oracle& oracle) {
        numbers += oracle.numbers_checked;
        ++(oracle.lost.empty() ? lossless : lossy);
    }
    [[nodiscard]] bool is_ample() const { return numbers > 10'000 && lossless > 20 && lossy > 50; }

    std::uint64_t numbers = 0;
    int lossless = 0;
    int lossy = 0;
};

TEST(RandomPatches, ASaveLoadsWithEveryKeptFieldRightAndEveryLossCounted) {
    Coverage coverage;
    for (std::uint32_t seed = 1; seed <= 400 && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Trial trial{seed};
        const WorldState state = trial.stir();
        testing::Harness patched{trial.after.schema(), {.server = {.on_warning = {}}}};
        const Loaded loaded = must(patched.server.load(save_of(trial.match.server)));
        Oracle oracle{trial.before, trial.after, Oracle::Source::save};
        oracle.check(state, patched.server);
        EXPECT_EQ(tally_by_field(loaded.losses), oracle.lost);
        coverage.add(oracle);
    }
    EXPECT_TRUE(coverage.is_ample());
}

TEST(RandomPatches, ARecordingPlaysWithEveryKeptFieldRightAndEveryLossNamed) {
    Coverage coverage;
    for (std::uint32_t seed = 1; seed <= 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Trial trial{seed};
        const Recorder recorder =
            Recorder::start_in_memory(trial.match.server, 10s, {.keyframe_interval = 50ms});
        std::map<Tick, WorldState> states;
        for (int tick = 0; tick < 6; ++tick) {
            WorldState state = trial.stir();
            trial.match.run();
            states[trial.match.server.tick()] = std::move(state);
        }

        const Schema schema = trial.after.schema();
        PlaybackClient watcher{must(Playback::from_memory(must(recorder.clip()), schema)), schema};
        Oracle oracle{trial.before, trial.after, Oracle::Source::recording};
        watcher.arrive();
        for (const auto& [tick, state] : states) {
            while (watcher.playback->tick() < tick) {
                watcher.run();
            }
            ASSERT_EQ(watcher.client.server_tick(), tick);
            oracle.check(state, watcher.client);
        }
        const auto names_of = [](const Tally& counts) {
            const auto names = std::views::keys(counts);
            return std::vector(names.begin(), names.end());
        };
        EXPECT_EQ(names_of(tally_by_field(watcher.client.losses())), names_of(oracle.lost));
        EXPECT_EQ(watcher.client.tick_rate(), trial.before.tick_rate);
        coverage.add(oracle);
    }
    EXPECT_TRUE(coverage.is_ample());
}

} // namespace
} // namespace entangle::test::random_game
