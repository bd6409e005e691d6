#include "riding/run.hpp"

#include "diagnostics/validate.hpp"
#include "faults.hpp"
#include "riding/driver.hpp"

namespace sim::riding {
namespace {

using namespace std::chrono_literals;

/// The server, its script, and the checks of what reaches it.
class Race {
public:
    Race(const Plan& plan, Tally& tally) : plan_{plan}, tally_{tally} {
        harness_.systems = [this](entangle::Step& step) {
            check_inputs(step);
            play(step);
        };
        for (int count = random_.between(2, 3); count > 0; --count) {
            entangle::ClientSettings settings{.timeout = 1min};
            settings.smoothing.max_predicted_nearby = random_.one_of<std::size_t>({2, 32});
            drivers_.emplace_back(harness_, settings, tally, random_.bits());
        }
        set_links(false);
        if (!harness_.converge(static_cast<std::size_t>(plan.ticks_in(10s)))) {
            fail(promise::sessions, "the drivers did not join");
        }
        populate();
    }

    void run() {
        play_for(1s);
        for (int round = 0; round < 4; ++round) {
            set_links(true);
            play_for(2s, [this] { meddle(); });
        }
        set_links(false);
        require(harness_.server.set_time_scale(1), "Server::set_time_scale");
        for (Driver& driver : drivers_) {
            driver.is_calm = true;
        }
        play_for(12s);
        for (Driver& driver : drivers_) {
            driver.check_at_rest();
            driver.must_hold = true;
        }
        play_for(4s, [this] { change_time_scale(2); });
        check_horns_and_hands();
    }

private:
    Place random_place() {
        const float x = random_.real(-field_edge, field_edge);
        return {{x, random_.real(-field_edge, field_edge)}};
    }

    template <typename... Components>
    entt::entity add(Kind kind, const Components&... components) {
        const auto made = harness_.server.spawn_now(kind, random_place(), components...);
        require(made, "Server::spawn_now");
        return *made;
    }

    void populate() {
        for (const Driver& driver : drivers_) {
            const ClientId id = driver.player.client.id();
            carts_.push_back(add(Kind::cart, entangle::Owner{id}));
            const entt::entity camera = harness_.registry.create();
            harness_.registry.emplace<Place>(camera);
            harness_.registry.emplace<entangle::Viewpoint>(camera, id, 1000.0F);
        }
        for (int count = 0; count < 10; ++count) {
            balls_.push_back(add(Kind::ball));
        }
        rider_ = add(Kind::rider);
    }

    void set_links(bool faulty) {
        for (const Driver& driver : drivers_) {
            entangle::LinkFaults faults;
            for (entangle::Faults* way : {&faults.outgoing, &faults.incoming}) {
                *way = faulty ? random_damage(plan_, random_).faults : entangle::Faults{};
                way->delay += plan_.longest_path / 2;
            }
            driver.player.link.faults() = std::move(faults);
        }
    }

    void play_for(Duration span, const std::function<void()>& script = {}) {
        for (std::int64_t ticks = plan_.ticks_in(span); ticks > 0; --ticks) {
            if (script) {
                script();
            }
            harness_.run();
            entangle::diagnostics::validate(harness_.server);
            for (const Driver& driver : drivers_) {
                entangle::diagnostics::validate(driver.player.client);
            }
        }
    }

    bool happens(double times_a_second) { return random_.chance(times_a_second / plan_.tick_rate); }

    void change_time_scale(double times_a_second) {
        if (happens(times_a_second)) {
            require(harness_.server.set_time_scale(random_.one_of({0.0F, 0.1F, 0.5F, 1.0F, 1.0F})),
                    "Server::set_time_scale");
            ++tally_["time scales set"];
        }
    }

    void meddle() {
        entt::registry& registry = harness_.registry;
        change_time_scale(0.5);
        if (happens(2)) {
            registry.get<Roll>(random_.among(balls_)).velocity.x = random_.real(-8, 8);
        }
        if (happens(1)) {
            const entt::entity cart = random_.among(carts_);
            registry.emplace_or_replace<Seat>(rider_, cart, glm::vec2{random_.real(-1, 1), 1});
            harness_.server.teleport(rider_);
        } else if (happens(0.3)) {
            registry.remove<Seat>(rider_);
            harness_.server.teleport(rider_);
        }
        if (happens(0.2)) {
            std::swap(registry.get<entangle::Owner>(carts_[0]),
                      registry.get<entangle::Owner>(carts_[1]));
            has_swapped_ = true;
        }
    }

    Driver& driver_of(entt::entity cart) {
        return *std::ranges::find(drivers_, harness_.server.owner_of(cart),
                                  [](const Driver& driver) { return driver.player.client.id(); });
    }

    void check_inputs(const entangle::Step& step) {
        for (const auto [cart, steering] : step.view<Steering>().each()) {
            if (steering.horn && driver_of(cart).horns.erase(steering.aim) == 0) {
                fail(promise::presses, "a horn came with aim {}, which no press had", steering.aim);
            }
            tally_["latched presses checked"] += steering.horn ? 1 : 0;
        }
        for (const auto [cart, hand] : step.view<Hand>().each()) {
            const Hand before = std::exchange(hands_[cart], hand);
            const bool is_new = before.writer != hand.writer || before.reach != hand.reach;
            // A new owner may start from the hand that it found.
            const bool is_allowed = hand.writer == harness_.server.owner_of(cart) || has_swapped_;
            if (hand.reach < 0 || hand.reach > hand_reach ||
                (is_new && !is_allowed && hand.writer != ClientId::none)) {
                fail(promise::inputs, "client {} has moved a hand of client {} to {}",
                     number(hand.writer), number(harness_.server.owner_of(cart)), hand.reach);
            }
            tally_["written components checked"] += is_new ? 1 : 0;
        }
    }

    void check_horns_and_hands() {
        for (const entt::entity cart : carts_) {
            const Driver& driver = driver_of(cart);
            // The presses for a cart that has changed hands are void.
            if (!has_swapped_ && !driver.horns.empty()) {
                fail(promise::presses, "the horn with aim {} never came", *driver.horns.begin());
            }
            const entangle::Client& client = driver.player.client;
            const Hand& own =
                driver.player.registry.get<Hand>(client.resolve(harness_.server.ref(cart)));
            if (std::abs(std::clamp(own.reach, 0.0F, hand_reach) - hands_[cart].reach) > 0.006F) {
                fail(promise::convergence, "client {} holds its hand at {}, and the server at {}",
                     number(client.id()), own.reach, hands_[cart].reach);
            }
        }
    }

    const Plan& plan_;
    Tally& tally_;
    Random random_{plan_.seed * 31 + 7};
    entangle::testing::Harness harness_{
        make_schema(plan_.tick_rate),
        {.server = {.ticks_per_send = plan_.harness.server.ticks_per_send,
                    .timeout = 1min,
                    .start_tick = plan_.harness.server.start_tick,
                    .on_warning = {}},
         .seed = plan_.seed}};
    std::deque<Driver> drivers_;
    std::vector<entt::entity> carts_;
    std::vector<entt::entity> balls_;
    entt::entity rider_ = entt::null;
    std::map<entt::entity, Hand> hands_;
    bool has_swapped_ = false;
};

} // namespace

void run(const Plan& plan, Tally& tally) {
    // A change of the time scale gives at most a second's notice, which must reach every client.
    Plan bounded = plan;
    bounded.longest_path = std::min<Duration>(plan.longest_path, 300ms);
    bounded.tick_rate = std::min(plan.tick_rate, 128U);
    bounded.harness.server.ticks_per_send =
        std::min(plan.harness.server.ticks_per_send, bounded.tick_rate / 10);
    Race{bounded, tally}.run();
}

} // namespace sim::riding
