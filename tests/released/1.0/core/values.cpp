// Ids, times and results.
#include "../support/check.hpp"

#include <entangle/ids.hpp>
#include <entangle/result.hpp>
#include <entangle/time.hpp>

#include <memory>
#include <unordered_set>

namespace released {
namespace {

TEST(ticks_count) {
    Tick tick{10};
    CHECK(tick + 5 == Tick{15} && tick - 3 == Tick{7} && tick - Tick{4} == 6 && tick % 4 == 2);
    CHECK((tick += 7) == Tick{17});
    CHECK((tick -= 2) == Tick{15});
    CHECK(to_number(tick) == 15);
}

TEST(ids_compare_and_hash) {
    const NetRef first{.id = NetId{81}, .epoch = Epoch::first};
    const NetRef second{.id = NetId{81}, .epoch = Epoch{2}};
    CHECK(first && !NetRef{} && NetRef{}.id == NetId::invalid);
    CHECK(first != second && first < second);
    CHECK(std::unordered_set<NetRef>{first, second, first}.size() == 2);
    CHECK(ClientId{} == ClientId::none);
    CHECK(to_number(RoomId{7}) == 7 && to_number(Epoch::first) == 1);
}

TEST(stable_ids_take_integers_and_enums) {
    enum class Own : std::uint8_t { three = 3 };
    CHECK(ComponentId{3} == ComponentId{Own::three});
    CHECK(ArchetypeId{4}.value == 4 && MessageId{5U}.value == 5 && InputId{}.value == 0);
    CHECK(StableId<Own>{1} != StableId<Own>{2});
    // Every id below this one stays the game's.
    CHECK(first_reserved_id >= 0xFFFF'0000);
}

TEST(time_is_that_of_the_steady_clock) {
    const Time start = std::chrono::steady_clock::time_point{};
    const Duration half = from_seconds(0.5);
    CHECK((start + half) - start == std::chrono::milliseconds{500});
}

TEST(a_result_holds_a_value_or_an_error) {
    Result<std::string> text{std::string{"one"}};
    const Result<std::string>& fixed = text;
    CHECK(text && text.value() == "one" && *text == "one" && text->size() == 3);
    CHECK(fixed.value() == "one" && *fixed == "one" && fixed->size() == 3);
    CHECK(*Result<std::unique_ptr<int>>{std::make_unique<int>(4)}.value() == 4);
    CHECK(**Result<std::unique_ptr<int>>{std::make_unique<int>(5)} == 5);

    const Error error{.cause = Cause::refused, .message = "no"};
    const Result<int> failed = error;
    CHECK(!failed && failed.error().cause == Cause::refused && failed.error().message == "no");
    const Result<> success;
    success.value();
    CHECK(success && fails_with(Result<>{error}, Cause::refused));
    CHECK(Error{}.cause == Cause::none);
}

/// The build checks that this reaches standard error.
TEST(a_warning_is_printed) {
    const OnWarning warn = print_warning;
    warn("the game's own warning");
}

} // namespace
} // namespace released
