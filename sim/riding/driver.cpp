#include "riding/driver.hpp"

#include <cstring>

namespace sim::riding {

Driver::Driver(entangle::testing::Harness& harness, entangle::ClientSettings settings, Tally& tally,
               std::uint64_t seed)
    : player{harness.add_player({}, with_hooks(settings))},
      server_{harness.server},
      tally_{tally},
      random_{seed},
      max_nearby_{settings.smoothing.max_predicted_nearby} {
    const entangle::Duration frame =
        entangle::Duration{std::chrono::seconds{1}} / random_.one_of({10, 30, 60, 144});
    player.frame_length = [frame] { return frame; };
    player.systems = [this](entangle::Step& predicted) { step(predicted); };
    player.after_update = [this] {
        check_frame();
        give();
    };
}

entangle::ClientSettings Driver::with_hooks(entangle::ClientSettings settings) {
    settings.on_warning = {};
    settings.on_rollback = [this](const entangle::RollbackReport& report) {
        if (must_hold) {
            fail(promise::prediction,
                 "client {} rolled back in calm play at tick {}: {} was {}, not {}",
                 number(player.client.id()), number(report.tick), report.field, report.predicted,
                 report.confirmed);
        }
    };
    settings.external_state = {[this](std::vector<std::byte>& out) {
                                   out.resize(sizeof last_tick_);
                                   std::memcpy(out.data(), &last_tick_, out.size());
                               },
                               [this](entangle::Bytes saved) {
                                   std::memcpy(&last_tick_, saved.data(), saved.size());
                                   was_restored_ = true;
                               }};
    return settings;
}

void Driver::step(entangle::Step& step) {
    const bool was_restored = std::exchange(was_restored_, false);
    if (step.replaying() && (was_restored || must_hold) && last_tick_ != step.tick() - 1) {
        fail(promise::prediction, "tick {} was replayed on the external state of tick {}",
             number(step.tick()), number(last_tick_));
    }
    tally_["external states restored"] += was_restored ? 1 : 0;
    last_tick_ = step.tick();
    play(step);
}

void Driver::give() {
    entangle::Client& client = player.client;
    // It also writes the hands of others, and its own too far.
    for (auto [cart, hand] : player.registry.view<Hand>().each()) {
        if (!is_calm && (client.owner_of(cart) == client.id() || random_.chance(0.01))) {
            hand = {client.id(), random_.real(-1, 2 * hand_reach)};
        }
    }
    if (is_calm) {
        steering_.heading = {0, 0};
    } else if (random_.chance(0.04)) {
        steering_.heading.x = random_.real(-1, 1);
        steering_.heading.y = random_.real(-1, 1);
        steering_.pace = random_.between<std::uint8_t>(1, 5);
    }
    steering_.aim += is_calm ? 0 : 1;
    steering_.horn = !is_calm && !steering_.horn && random_.chance(0.03);
    if (const entt::entity cart = client.find_own<Dial>(); cart != entt::null) {
        require(client.set_input(cart, steering_), "Client::set_input");
        if (steering_.horn) {
            horns.insert(steering_.aim);
        }
    }
}

void Driver::check_frame() const {
    const entangle::Client& client = player.client;
    std::size_t nearby = 0;
    for (const entt::entity entity : player.registry.view<entangle::Active>()) {
        nearby += client.owner_of(entity) != client.id() ? 1U : 0U;
    }
    // A cart that the client has just lost is counted at the next tick.
    if (nearby > max_nearby_ + 2) {
        fail(promise::limits, "client {} predicts {} nearby entities", number(client.id()), nearby);
    }
    for (const auto [cart, dial] : player.registry.view<entangle::Presented<Dial>>().each()) {
        if (dial->phase < 0 || dial->phase > 1 || std::abs(dial->phase - 0.5F) < 0.1F ||
            (dial->gear != 0 && dial->gear != high_gear)) {
            fail(promise::timeline, "client {} draws a dial at phase {} in gear {}",
                 number(client.id()), dial->phase, dial->gear);
        }
    }
    for (const auto [rider, seat] : player.registry.view<entangle::Presented<Seat>>().each()) {
        check_rider(rider, *seat);
    }
}

void Driver::check_rider(entt::entity rider, const Seat& seat) const {
    const Place* drawn = player.client.shown<Place>(rider);
    const Place* cart = seat.cart != entt::null ? player.client.shown<Place>(seat.cart) : nullptr;
    if (drawn == nullptr || cart == nullptr) {
        return;
    }
    ++tally_["riders checked"];
    if (const float error = distance(drawn->value, cart->value + seat.offset); error > 1e-4F) {
        fail(promise::timeline, "client {} draws rider {} {} from its seat",
             number(player.client.id()), name(player.client.ref(rider)), error);
    }
}

void Driver::check_at_rest() const {
    const entangle::Client& client = player.client;
    const entt::registry& registry = player.registry;
    const auto own = client.owned_by(client.id());
    std::size_t predicted = 0;
    std::size_t left_out = 0;
    for (const auto [entity, identity, place] : registry.view<entangle::Identity, Place>().each()) {
        const glm::vec2 truth = server_.registry().get<Place>(server_.resolve(identity.ref)).value;
        if (distance(place.value, truth) > 1e-3F ||
            (identity.archetype != Kind::rider &&
             distance(client.shown<Place>(entity)->value, truth) > 1e-3F)) {
            fail(promise::convergence, "client {} has entity {} at rest in the wrong place",
                 number(client.id()), name(identity.ref));
        }
        if (identity.archetype == Kind::rider || client.owner_of(entity) == client.id()) {
            continue;
        }
        float least = 1000;
        for (const entt::entity cart : own) {
            least = std::min(least, distance(place.value, registry.get<Place>(cart).value));
        }
        const float share =
            least / (identity.archetype == Kind::cart ? carts_within : balls_within);
        const bool is_predicted = registry.all_of<entangle::Active>(entity);
        if (is_predicted && share > 1.26F) {
            fail(promise::prediction, "client {} predicts entity {} from {} away",
                 number(client.id()), name(identity.ref), least);
        }
        predicted += is_predicted ? 1U : 0U;
        left_out += !is_predicted && share < 0.99F ? 1U : 0U;
    }
    tally_["nearby predictions checked"] += predicted;
    if (predicted > max_nearby_ || (left_out > 0 && predicted < max_nearby_)) {
        fail(promise::prediction,
             "client {} predicts {} nearby entities of at most {}, and not {} others",
             number(client.id()), predicted, max_nearby_, left_out);
    }
}

} // namespace sim::riding
