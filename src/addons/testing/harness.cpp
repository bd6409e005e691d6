#include "world/tick_rate.hpp"

#include <entangle/testing.hpp>

namespace entangle::testing {

Harness::Player::Player(MemoryNetwork& network, const Schema& schema, ClientSettings settings,
                        LinkFaults faults, std::uint64_t seed)
    : end_{network.client()},
      link{*end_, std::move(faults), seed},
      client{registry, schema, link, std::move(settings)},
      now_{std::chrono::milliseconds{seed % 1'000'003}} {}

Harness::Harness(const Schema& schema, HarnessSettings settings)
    : schema_{schema},
      seed_{settings.seed},
      network_{settings.max_datagram},
      server{registry, schema, network_.server(), std::move(settings.server)} {}

Harness::Player& Harness::add_player(LinkFaults faults, ClientSettings settings,
                                     const std::optional<Schema>& schema) {
    seed_ = seed_ * 6'364'136'223'846'793'005U + 1;
    return players.emplace_back(network_, schema.value_or(schema_), std::move(settings),
                                std::move(faults), seed_);
}

void Harness::advance(Duration span) {
    now_ += span;
    server.update(now_, systems);
    if (after_update) {
        after_update();
    }
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add players.
    for (std::size_t index = 0; index < players.size(); ++index) {
        Player& player = players[index];
        player.now_ +=
            Duration{std::llround(static_cast<double>(span.count()) * player.clock_rate)};
        if (player.frozen) {
            continue;
        }
        player.client.update(player.now_, player.systems);
        player.client.present(player.now_);
        if (player.after_update) {
            player.after_update();
        }
    }
}

void Harness::run(std::size_t ticks) {
    const world::TickRate rate{schema_.tick_rate()};
    for (; ticks > 0; --ticks, ++ticks_run_) {
        advance(rate.span_of(ticks_run_ + 1) - rate.span_of(ticks_run_));
    }
}

bool Harness::run_until(const std::function<bool()>& done, std::size_t max_ticks) {
    for (; !done(); --max_ticks) {
        if (max_ticks == 0) {
            return false;
        }
        run();
    }
    return true;
}

Comparison Harness::converge(std::size_t max_ticks) {
    Comparison total;
    // Compare just after a snapshot: only then is it settled what each client should have.
    const auto next_send = [&] {
        const std::uint64_t sends = server.statistics().sends;
        static_cast<void>(run_until([&] { return server.statistics().sends != sends; }, 1000));
    };
    const Tick end = server.tick() + static_cast<std::int64_t>(max_ticks);
    std::size_t connected = 0;
    do {
        next_send();
        total = {};
        connected = 0;
        for (const Player& player : players) {
            if (player.client.state() == ClientState::disconnected) {
                continue;
            }
            ++connected;
            const Comparison one = player.client.state() == ClientState::playing
                                       ? compare(server, player.client)
                                       : Comparison{0, 1, "a client is not playing"};
            total.first_mismatch = total ? one.first_mismatch : total.first_mismatch;
            total.values_checked += one.values_checked;
            total.mismatches += one.mismatches;
        }
    } while (!total && server.tick() < end);
    return connected == 0 ? Comparison{0, 1, "no client is connected"} : total;
}

} // namespace entangle::testing
