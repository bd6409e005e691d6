#include "support/match.hpp"

namespace entangle::test {

void Guest::drive(entt::entity original, Controls controls) const {
    const Result<> set = client.set_input(copy_of(original), controls);
    if (!set) {
        throw std::logic_error{set.error().message};
    }
}

std::uint64_t Guest::rollbacks() const {
    return client.statistics().prediction.rollbacks;
}

LinkFaults terrible_link() {
    const Faults faults{
        .delay = 40ms, .jitter = 30ms, .loss = 0.5, .duplication = 0.2, .reordering = 0.2};
    return {faults, faults};
}

LinkFaults typical_link() {
    return LinkFaults::symmetric(150ms, 0.05, 20ms);
}

Match::Match(ServerSettings settings, const Schema& schema, std::size_t max_datagram)
    : Harness{schema, {.server = std::move(settings), .max_datagram = max_datagram}} {
    systems = play;
    after_update = [this] { events.record(server.events()); };
}

Guest& Match::connect(LinkFaults faults, ClientSettings settings,
                      const std::optional<Schema>& schema) {
    Player& player = add_player(std::move(faults), std::move(settings), schema);
    Guest& guest = guests_.emplace_back(server, player);
    player.systems = play;
    player.after_update = [&guest] {
        guest.events.record(guest.client.events());
        if (guest.watch) {
            guest.watch();
        }
    };
    return guest;
}

Guest& Match::join(LinkFaults faults, ClientSettings settings) {
    Guest& guest = connect(std::move(faults), std::move(settings));
    if (!run_until([&] { return guest.client.state() == ClientState::playing; }, 2000)) {
        throw std::logic_error{"no join: " + guest.client.disconnect_reason().message};
    }
    guest.events.clear();
    return guest;
}

AssertionResult Match::catch_up(std::size_t max_ticks) {
    run(2);
    testing::Comparison comparison = converge(max_ticks);
    if (comparison) {
        run(40);
        comparison = converge(max_ticks);
    }
    return AssertionResult{static_cast<bool>(comparison)} << comparison.first_mismatch;
}

entt::entity Match::crate(int points) {
    return make(server, Kind::crate, Health{points});
}

std::vector<entt::entity> Match::crates(int count) {
    std::vector<entt::entity> made;
    made.reserve(static_cast<std::size_t>(count));
    for (int number = 0; number < count; ++number) {
        made.push_back(crate(number));
    }
    return made;
}

entt::entity Match::place(float x, Kind kind) {
    return make(server, kind, Position{{x, 0, 0}});
}

entt::entity Match::camera(const Guest& guest, float x, float radius) {
    const entt::entity entity = registry.create();
    registry.emplace<Position>(entity, glm::vec3{x, 0, 0});
    registry.emplace<Viewpoint>(entity, guest.id(), radius);
    return entity;
}

entt::entity Match::pawn(const Guest& guest) {
    const entt::entity entity =
        make(server, Kind::pawn, Owner{guest.id()}, Viewpoint{guest.id(), 10'000});
    if (!run_until([&] { return guest.has(entity); })) {
        throw std::logic_error{"the pawn never arrived"};
    }
    guest.drive(entity, {});
    run(180);
    return entity;
}

int& Match::health(entt::entity entity) {
    return registry.get<Health>(entity).points;
}

float& Match::x(entt::entity entity) {
    return registry.get<Position>(entity).value.x;
}

void Match::set_speed(entt::entity entity, float speed) {
    registry.emplace_or_replace<Velocity>(entity, glm::vec3{speed, 0, 0});
}

SessionStatistics Match::statistics(const Guest& guest) const {
    const Result<SessionStatistics> found = server.statistics(guest.id());
    if (!found) {
        throw std::logic_error{found.error().message};
    }
    return *found;
}

std::uint64_t Match::bytes_over(const Guest& guest, std::size_t ticks) {
    const std::uint64_t before = statistics(guest).connection.bytes_sent;
    run(ticks);
    return statistics(guest).connection.bytes_sent - before;
}

} // namespace entangle::test
