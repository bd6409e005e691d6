#include "addons/recording/support.hpp"

#include <entangle/save_file.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

namespace entangle::test {
namespace {

namespace fs = std::filesystem;

/// A world that says in every entity which save it is.
struct NumberedWorld {
    Save save(int number) {
        for (const entt::entity crate : crates) {
            match.health(crate) = number;
            match.registry.emplace_or_replace<Label>(
                crate, std::string(static_cast<std::size_t>(1000 + number % 7 * 300), 'x'));
        }
        return must(match.server.save());
    }

    Match match;
    std::vector<entt::entity> crates = match.crates(100);
};

struct SaveFiles : ::testing::Test {
    /// Throws unless the file is one whole save.
    [[nodiscard]] int number_in_file() const {
        Match match;
        const std::vector entities = must(SaveFile{file.path}.load(match.server)).entities;
        const int number = match.health(entities.at(99));
        for (const entt::entity crate : entities) {
            EXPECT_EQ(match.health(crate), number);
        }
        return number;
    }

    Result<> write(int number) {
        SaveFile saves{file.path};
        saves.write(world.save(number));
        return saves.finish();
    }

    ScratchFile file;
    NumberedWorld world;
};

TEST_F(SaveFiles, HoldTheLastOfManySaves) {
    {
        SaveFile saves{file.path};
        EXPECT_FALSE(saves.exists() || saves.busy());
        for (int number = 1; number <= 20; ++number) {
            saves.write(world.save(number));
        }
    }
    EXPECT_TRUE(SaveFile{file.path}.exists());
    EXPECT_EQ(number_in_file(), 20);
    EXPECT_EQ(std::distance(fs::directory_iterator{file.path.parent_path()}, {}), 1);
}

// In a new process, the library's own statics are made after the file, and destroyed before it.
// CTest starts that process, as a program under an emulator cannot start itself again.
TEST(StaticSaveFile, FinishesAsTheProgramExits) {
    if (::testing::UnitTest::GetInstance()->test_to_run_count() > 1) {
        GTEST_SKIP() << "runs alone, as static_save_file";
    }
    static const ScratchFile scratch;
    const auto demand_file = [] {
        if (!exists(scratch.path)) {
            std::abort();
        }
    };
    ASSERT_EQ(std::atexit(demand_file), 0);
    static SaveFile file{scratch.path};
    Match match;
    for (const entt::entity crate : match.crates(3000)) {
        match.registry.emplace<Rooms>(crate, std::vector{RoomId{1}});
    }
    file.write(must(match.server.save()));
}

TEST_F(SaveFiles, KeepTheirPermissionsAndLinks) {
    ASSERT_TRUE(write(1));
    const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
    permissions(file.path, secret);
    const fs::path link = file.path.parent_path() / "link";
    create_symlink(file.path, link);
    SaveFile{link}.write(world.save(2));
    EXPECT_TRUE(is_symlink(link));
    EXPECT_EQ(status(file.path).permissions(), secret);
    EXPECT_EQ(number_in_file(), 2);
}

TEST_F(SaveFiles, ErrorsNameTheFile) {
    Match match;
    const std::string name = file.path.string();
    EXPECT_TRUE(fails(SaveFile{file.path}.load(match.server), Cause::io_failure, name));
    file.write("a shopping list");
    EXPECT_TRUE(fails(SaveFile{file.path}.load(match.server), Cause::bad_data, name));
    EXPECT_TRUE(fails(SaveFile{file.path}.load(match.server, {.max_bytes = 5}),
                      Cause::limit_exceeded, "LoadSettings::max_bytes"));
    for (const fs::path& path : {file.path / "below", file.path.parent_path()}) {
        SaveFile saves{path};
        saves.write(world.save(1));
        EXPECT_TRUE(fails(saves.finish(), Cause::io_failure, path.string()));
    }
}

TEST_F(SaveFiles, ADiskThatFillsAtAnyByteLeavesTheLastGoodSave) {
    ASSERT_TRUE(write(1));
    const std::size_t size = world.save(2).encode().bytes.size();
    rlimit usual{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    SaveFile saves{file.path};
    for (std::size_t part = 0; part <= 16; ++part) {
        const rlimit small{(size - 1) * part / 16, usual.rlim_max};
        ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
        saves.write(world.save(2));
        const Result<> written = saves.finish();
        setrlimit(RLIMIT_FSIZE, &usual);
        EXPECT_TRUE(fails(written, Cause::io_failure, "cannot write"));
        EXPECT_EQ(number_in_file(), 1);
    }
    std::signal(SIGXFSZ, handler);
    saves.write(world.save(3));
    EXPECT_TRUE(saves.finish());
    EXPECT_EQ(number_in_file(), 3);
}

TEST(UpgradeExport, LetsAPatchedGameLoadAnExportOfVersion1) {
    const ScratchFile schema_file;
    ASSERT_TRUE(save_schema(game_schema(), schema_file.path));
    const Buffer upgraded = must(upgrade_export(crate_in_version_1(9, 0, 5), schema_file.path));
    EXPECT_EQ(must(upgrade_export(upgraded, schema_file.path)), upgraded);
    Match patched{{}, game_schema([](SchemaBuilder& types) { types.tick_rate(30); })};
    EXPECT_EQ(patched.health(must(patched.server.adopt(upgraded)).at(0)), 5);

    ASSERT_TRUE(save_schema(schema_of(describe_everything), schema_file.path, IfExists::replace));
    EXPECT_TRUE(fails(upgrade_export(crate_in_version_1(9, 0, 5), schema_file.path),
                      Cause::schema_mismatch));
}

/// Saves for ever, and writes the number of each save to the pipe once that is on the disk.
[[noreturn]] void keep_saving(const fs::path& path, NumberedWorld& world, int number, int pipe) {
    // In case the test is gone.
    alarm(60);
    for (SaveFile saves{path}; ::write(pipe, &number, sizeof number) > 0;) {
        saves.write(world.save(++number));
        if (!saves.finish()) {
            break;
        }
    }
    _exit(1);
}

TEST_F(SaveFiles, AKillAtAnyMomentLeavesTheLastSaveOrTheOneBefore) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    ASSERT_TRUE(write(0));
    // The moments are spread over three saves, however fast the machine is.
    std::uniform_int_distribution<Clock::rep> moment{
        0, 3 * std::min<Clock::duration>(Clock::now() - start, 20ms).count()};
    std::mt19937 random{1};
    int number = 0;
    int drafts = 0;
    for (int kills = 0; kills < 200; ++kills) {
        std::array<int, 2> ends{};
        ASSERT_EQ(pipe(ends.data()), 0);
        const pid_t child = fork();
        ASSERT_GE(child, 0);
        if (child == 0) {
            keep_saving(file.path, world, number, ends[1]);
        }
        close(ends[1]);
        int finished = -1;
        EXPECT_GT(read(ends[0], &finished, sizeof finished), 0);
        std::this_thread::sleep_for(Clock::duration{moment(random)});
        kill(child, SIGKILL);
        int status = 0;
        waitpid(child, &status, 0);
        while (read(ends[0], &finished, sizeof finished) > 0) {
        }
        close(ends[0]);

        ASSERT_TRUE(WIFSIGNALED(status));
        drafts += exists(fs::path{file.path} += ".part") ? 1 : 0;
        number = number_in_file();
        ASSERT_THAT(number, ::testing::AnyOf(finished, finished + 1));
    }
    EXPECT_GT(number, 0);
    RecordProperty("kills_that_left_a_draft", drafts);
}

} // namespace
} // namespace entangle::test
