// Messages: their delivery, their recipients and the entities that they name.
#include "../support/game.hpp"

#include <entangle/recipients.hpp>

#include <numeric>

namespace released {
namespace {

std::vector<int> numbers_of(const std::vector<Chat>& chats) {
    std::vector<int> numbers(chats.size());
    std::ranges::transform(chats, numbers.begin(), &Chat::number);
    return numbers;
}

TEST(each_kind_of_message_keeps_its_promise_on_a_bad_link) {
    Match game;
    LinkFaults faults = LinkFaults::symmetric(100ms, 0.2, 20ms);
    faults.incoming.duplication = 0.2;
    Player& player = game.join(faults);
    std::vector<Chat> chats;
    std::vector<int> notices;
    std::vector<int> pings;
    player.after_update = [&] {
        for (const Event& event : player.client.events()) {
            if (event.kind == Event::Kind::message && event.is<Chat>()) {
                chats.push_back(event.message<Chat>().value());
            } else if (const std::optional<Notice> notice = event.message<Notice>()) {
                notices.push_back(notice->number);
            } else if (const std::optional<Ping> ping = event.message<Ping>()) {
                pings.push_back(ping->number);
            }
        }
    };
    std::vector<int> all(50);
    std::iota(all.begin(), all.end(), 0);
    const Recipients recipient = player.client.id();
    for (const int number : all) {
        CHECK(game.server.send(recipient, Chat{number}) && player.client.send(Chat{number}));
        CHECK(game.server.send(recipient, Notice{number}));
        CHECK(game.server.send(recipient, Ping{number}));
        game.run();
    }
    game.run(600);
    std::ranges::sort(notices);
    std::ranges::sort(pings);
    CHECK(numbers_of(chats) == all && numbers_of(game.journal.chats) == all && notices == all);
    CHECK(!pings.empty() && std::ranges::adjacent_find(pings) == pings.end());
    CHECK(game.journal.last(Event::Kind::message).client == player.client.id());
}

TEST(messages_reach_their_recipients) {
    Match game;
    Player& first = game.join();
    Player& second = game.join();
    const entt::entity diary =
        game.server.spawn_now(Kind::note, Owner{first.client.id()}, OwnerOnly{}).value();
    CHECK(game.server.join_room(second.client.id(), RoomId{1}));
    CHECK(game.server.send(Recipients::all(), Chat{1, diary}));
    CHECK(game.server.send(Recipients::all_but(first.client.id()), Chat{2}));
    CHECK(game.server.send(Recipients::observers_of(diary), Chat{3}));
    CHECK(game.server.send(Recipients::in_room(RoomId{1}), Chat{4}));
    CHECK(game.server.send(first.client.id(), Chat{5, entt::null, noise(20'000)}));
    game.settle();
    const std::vector<Chat>& to_first = game.journal_of(first).chats;
    const std::vector<Chat>& to_second = game.journal_of(second).chats;
    CHECK(numbers_of(to_first) == std::vector{1, 3, 5});
    CHECK(numbers_of(to_second) == std::vector{1, 2, 4});
    CHECK(game.has(first, diary) && to_first.at(0).subject == game.copy(first, diary));
    CHECK(to_second.at(0).subject == entt::null && to_first.at(2).attachment == noise(20'000));

    CHECK(first.client.send(Chat{6, game.copy(first, diary)}));
    game.settle();
    CHECK(game.journal.chats.at(0).subject == diary);
}

TEST(a_bad_message_is_refused) {
    Match game;
    Player& player = game.join();
    CHECK(fails_with(player.client.send(Health{}), Cause::unknown_type));
    const Result<> sent = game.server.send(Recipients::all(), Chat{5000});
    CHECK(!sent && mentions(sent.error().message, "number"));
}

TEST(a_message_on_the_timeline_waits_for_the_view) {
    Match game{{.ticks_per_send = 6}};
    Player& player = game.join(LinkFaults::symmetric(100ms));
    game.settle();
    int bangs = 0;
    player.after_update = [&] {
        for (const Event& event : player.client.events()) {
            if (const std::optional<Bang> bang = event.message<Bang>()) {
                ++bangs;
                CHECK(player.client.view_tick() > static_cast<double>(bang->tick) - 2);
            }
        }
    };
    game.systems = [](Step& step) {
        CHECK(step.server()->send(Recipients::all(), Bang{to_number(step.tick())}));
    };
    game.settle();
    CHECK(bangs > 0);
}

} // namespace
} // namespace released
