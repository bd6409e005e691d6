#include "world/tick_rate.hpp"

#include <entangle/testing.hpp>

#include <algorithm>

namespace entangle::testing {
namespace {

/// Holds what a link delivers until the client's next frame, as the system's socket would.
class ClientSocket final : public Transport, TransportListener {
public:
    explicit ClientSocket(Transport& link) : link_{&link} {}

    /// Moves the link on between frames.
    void pump(Time now) { link_->poll(now, *this); }

    void poll(Time now, TransportListener& listener) override {
        while (!held_.empty()) {
            // The listener may close the peer, which erases reports.
            const Report report = std::move(held_.front());
            held_.pop_front();
            report.tell(listener);
        }
        link_->poll(now, listener);
    }

    void connect() override {
        held_.clear();
        link_->connect();
    }

    void close(PeerId peer) override {
        std::erase_if(held_, [&](const Report& report) { return report.peer == peer; });
        link_->close(peer);
    }

    void send(PeerId peer, Bytes datagram) override { link_->send(peer, datagram); }
    void flush() override { link_->flush(); }
    [[nodiscard]] std::size_t max_datagram() const override { return link_->max_datagram(); }
    Result<std::unique_ptr<Transport>> transport_to(const std::string& address) override {
        return link_->transport_to(address);
    }

private:
    struct Report {
        PeerId peer{};
        std::function<void(TransportListener&)> tell;
    };

    void connected(PeerId peer) override {
        held_.push_back({peer, [=](TransportListener& to) { to.connected(peer); }});
    }

    void received(PeerId peer, Bytes datagram) override {
        held_.push_back({peer, [peer, bytes = std::vector(datagram.begin(), datagram.end())](
                                   TransportListener& to) { to.received(peer, bytes); }});
    }

    void disconnected(PeerId peer, const Error& reason) override {
        held_.push_back({peer, [=](TransportListener& to) { to.disconnected(peer, reason); }});
    }

    Transport* link_;
    std::deque<Report> held_;
};

} // namespace

Harness::Player::Player(MemoryNetwork& network, const Schema& schema, ClientSettings settings,
                        LinkFaults faults, std::uint64_t seed)
    : Player{network.client(), schema, std::move(settings), std::move(faults), seed} {}

Harness::Player::Player(std::unique_ptr<Transport> end, const Schema& schema,
                        ClientSettings settings, LinkFaults faults, std::uint64_t seed)
    : end_{std::move(end)},
      link{*end_, std::move(faults), seed},
      socket_{std::make_unique<ClientSocket>(link)},
      client{registry, schema, *socket_, std::move(settings)},
      now_{std::chrono::milliseconds{seed % 1'000'003}} {}

void Harness::Player::pass_time(Time until) {
    const Duration span = until - std::exchange(passed_until_, until);
    now_ += Duration{std::llround(static_cast<double>(span.count()) * clock_rate)};
    if (frame_length) {
        static_cast<ClientSocket&>(*socket_).pump(now_);
    }
}

void Harness::Player::play_frame(Time at) {
    next_frame_ = frame_length ? at + std::max(frame_length(), Duration{1}) : at;
    if (frozen) {
        return;
    }
    client.update(now_, systems);
    client.present(now_);
    if (after_update) {
        after_update();
    }
}

Harness::Harness(const Schema& schema, HarnessSettings settings)
    : schema_{schema},
      seed_{settings.seed},
      network_{settings.max_datagram},
      server{registry, schema, network_.server(), std::move(settings.server)} {}

Harness::Player& Harness::add_player(LinkFaults faults, ClientSettings settings,
                                     const std::optional<Schema>& schema) {
    seed_ = seed_ * 6'364'136'223'846'793'005U + 1;
    Player& player = players.emplace_back(network_, schema.value_or(schema_), std::move(settings),
                                          std::move(faults), seed_);
    player.passed_until_ = player.next_frame_ = now_;
    return player;
}

void Harness::play_frames_before(Time end) {
    const auto due = [&](const Player& player) {
        return player.frame_length ? player.next_frame_ : end;
    };
    for (auto next = std::ranges::min_element(players, {}, due);
         next != players.end() && due(*next) < end;
         next = std::ranges::min_element(players, {}, due)) {
        now_ = std::max(now_, due(*next));
        next->pass_time(now_);
        next->play_frame(now_);
    }
}

void Harness::advance(Duration span) {
    const Time end = now_ + span;
    play_frames_before(end);
    now_ = end;
    for (Player& player : players) {
        if (player.frame_length) {
            player.pass_time(now_);
        }
    }
    if (!server_frozen) {
        server.update(now_, systems);
        // The clients use the same network.
        server.finish_send();
        if (after_update) {
            after_update();
        }
    }
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add players.
    for (std::size_t index = 0; index < players.size(); ++index) {
        Player& player = players[index];
        player.pass_time(now_);
        if (!player.frame_length || player.next_frame_ <= now_) {
            player.play_frame(now_);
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
    } while (!total && !server_frozen && server.tick() < end);
    return connected == 0 ? Comparison{0, 1, "no client is connected"} : total;
}

} // namespace entangle::testing
