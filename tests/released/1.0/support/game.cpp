#include "game.hpp"

#include <random>
#include <thread>

namespace released {

Buffer noise(std::size_t size, std::uint32_t seed) {
    std::mt19937 random{seed};
    Buffer bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() & 0xFFU); });
    return bytes;
}

bool in_real_time(const std::function<bool(Time)>& frame) {
    const Time deadline = std::chrono::steady_clock::now() + 20s;
    for (Time now = std::chrono::steady_clock::now(); now < deadline;
         now = std::chrono::steady_clock::now()) {
        if (frame(now)) {
            return true;
        }
        std::this_thread::sleep_for(1ms);
    }
    return false;
}

Cause try_to_connect(Transport& server, Inbox& at_server, Transport& client, Inbox& at_client) {
    const std::size_t before = at_server.peers.size();
    client.connect();
    CHECK(in_real_time([&](Time now) {
        client.poll(now, at_client);
        client.flush();
        server.poll(now, at_server);
        server.flush();
        return !at_client.ends.empty() ||
               (!at_client.peers.empty() && at_server.peers.size() > before);
    }));
    return at_client.ends.empty() ? Cause::none : at_client.ends.back().cause;
}

bool replicates_between(Transport& server_end, Transport& client_end) {
    const Schema schema = game_schema();
    entt::registry world;
    entt::registry view;
    Server server{world, schema, server_end};
    Client client{view, schema, client_end};
    const NetRef ref = server.spawn(Kind::note, Health{42}).value();
    const bool arrived = in_real_time([&](Time now) {
        server.update(now);
        client.update(now);
        return client.resolve(ref) != entt::null;
    });
    return arrived && view.get<Health>(client.resolve(ref)).points == 42;
}

SchemaBuilder game_types(Sight sight) {
    SchemaBuilder types;
    ComponentBuilder<Position> position = types.component<Position>(1, "Position");
    if (sight == Sight::by_distance) {
        position.interest_position("value", &Position::value, precision(0.01F));
    } else {
        position.field("value", &Position::value, precision(0.01F));
    }
    position.predicted().interpolated();
    types.component<Health>(2, "Health").field("points", &Health::points, range(0, 1000));
    types.component<Target>(3, "Target").field("entity", &Target::entity);
    types.component<Leash>(4, "Leash").field("holder", &Leash::holder).waits_for_references();
    types.component<Cargo>(5, "Cargo").field("bytes", &Cargo::bytes, max_size(max_cargo));
    types.singleton<Score>(6, "Score").field("goals", &Score::goals);
    types.rolls_back<Pedometer>();

    InputBuilder<Stick> stick = types.input<Stick>(1, "Stick");
    stick.field("push", &Stick::push, precision(0.01F), range(-1, 1)).press("fire", &Stick::fire);
    types.input<Horn>(2, "Horn").field("blowing", &Horn::blowing).never_repeated();

    MessageBuilder<Chat> chat = types.message<Chat>(1, "Chat");
    chat.field("number", &Chat::number, range(0, 1000))
        .field("subject", &Chat::subject)
        .field("attachment", &Chat::attachment, max_size(max_cargo));
    types.message<Notice>(2, "Notice").field("number", &Notice::number).unordered();
    types.message<Ping>(3, "Ping").field("number", &Ping::number).unreliable();
    types.message<Bang>(4, "Bang").field("tick", &Bang::tick).on_timeline();

    types.archetype(Kind::pawn, "Pawn").updates<Position, Health>();
    types.archetype(Kind::note, "Note").updates<Health>().may_have<Target, Leash, Cargo>();
    types.archetype(Kind::rocket, "Rocket").updates<Position>();
    types.archetype(Kind::tower, "Tower", {.freeze_out_of_view = true}).updates<Position, Health>();
    types.archetype(Kind::ball, "Ball", {.predictable = true}).updates<Position>();
    types.archetype(Kind::spark, "Spark", {.lifetime = spark_ticks}).updates<Health>();
    types.local_archetype(Kind::decal, "Decal").updates<Position>();
    return types;
}

Schema game_schema(Sight sight) {
    return game_types(sight).build().value();
}

void move_pawns(Step& step) {
    for (auto [pawn, position, stick] : step.view<Position, Stick>().each()) {
        position.value.x += stick.push * pawn_speed * step.dt();
    }
}

void Journal::take(std::span<const Event> events) {
    for (const Event& event : events) {
        const Bytes ticket = event.ticket();
        entries_.push_back({event.kind, event.client, event.entity, event.type, event.error(),
                            Buffer(ticket.begin(), ticket.end())});
        if (const std::optional<Chat> chat = event.message<Chat>()) {
            chats.push_back(*chat);
        }
    }
}

int Journal::count(Event::Kind kind) const {
    return static_cast<int>(std::ranges::count(entries_, kind, &Entry::kind));
}

Journal::Entry Journal::last(Event::Kind kind) const {
    const auto found = std::ranges::find(entries_.rbegin(), entries_.rend(), kind, &Entry::kind);
    return found == entries_.rend() ? Entry{} : *found;
}

Match::Match(ServerSettings settings, const Schema& schema)
    : Harness{schema, {.server = std::move(settings)}} {
    after_update = [this] { journal.take(server.events()); };
}

Player& Match::invite(LinkFaults faults, ClientSettings settings) {
    Player& player = add_player(std::move(faults), std::move(settings));
    Journal& kept = journals_.emplace_back(&player, Journal{}).second;
    player.after_update = [&player, &kept] { kept.take(player.client.events()); };
    return player;
}

Player& Match::join(LinkFaults faults, ClientSettings settings) {
    Player& player = invite(std::move(faults), std::move(settings));
    CHECK(run_until([&] { return player.client.state() == ClientState::playing; }));
    return player;
}

Cause Match::end_of(Player& player) {
    const bool ended =
        run_until([&] { return player.client.state() == ClientState::disconnected; });
    return ended ? player.client.disconnect_reason().cause : Cause::none;
}

Journal& Match::journal_of(const Player& player) {
    return std::ranges::find_if(journals_, [&](const auto& kept) { return kept.first == &player; })
        ->second;
}

entt::entity Match::copy(const Player& player, entt::entity entity) const {
    return player.client.resolve(server.ref(entity));
}

void set_loss(Player& player, double loss) {
    player.link.faults().outgoing.loss = loss;
    player.link.faults().incoming.loss = loss;
}

} // namespace released
