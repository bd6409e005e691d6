#include "window/window.hpp"

#include "window/scene.hpp"

#include <fmt/format.h>

namespace arena {

using entangle::ClientState;

Window::Window(entangle::Transport& transport, const Switches& switches)
    : switches_{switches}, link_{transport} {}

bool Window::frame(Time now) {
    if (!read_events()) {
        return false;
    }
    apply_switches();
    if (const auto self = game_.shown(game_.fighter())) {
        game_.give(read_orders(muzzle_of(*self)));
    }
    const entangle::Tick before = game_.network().tick();
    game_.update(now);
    // The library keeps a press until a tick has taken it.
    tapped_.trigger.board = false;
    if (game_.network().tick() != before) {
        tapped_ = {};
    }
    overlay_.measure(game_.network(), now);
    kill_cam_.update(now);
    if (const GameClient* replay = kill_cam_.replay()) {
        draw_kill_cam(*replay);
    } else {
        draw(now);
    }
    return true;
}

bool Window::read_events() {
    for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
        if (event.type == SDL_MOUSEMOTION) {
            cursor_ = {event.motion.x, event.motion.y};
        } else if (event.type == SDL_MOUSEBUTTONDOWN) {
            tapped_.trigger.rocket |= event.button.button == SDL_BUTTON_LEFT;
            tapped_.trigger.rail |= event.button.button == SDL_BUTTON_RIGHT;
        } else if (event.type == SDL_KEYDOWN && event.key.repeat == 0) {
            const SDL_Scancode key = event.key.keysym.scancode;
            if (key == SDL_SCANCODE_ESCAPE) {
                return false;
            }
            tapped_.controls.jump |= key == SDL_SCANCODE_SPACE;
            tapped_.trigger.rocket |= key == SDL_SCANCODE_F;
            tapped_.trigger.rail |= key == SDL_SCANCODE_E;
            tapped_.trigger.board |= key == SDL_SCANCODE_Q;
            switches_.press(key);
        } else if (event.type == SDL_QUIT) {
            return false;
        }
    }
    return true;
}

void Window::apply_switches() {
    entangle::Client& client = game_.network();
    link_.faults() = entangle::LinkFaults::symmetric(
        std::chrono::milliseconds{switches_.round_trip_ms}, switches_.loss_percent / 100.0);
    client.set_smoothing({.prediction = switches_.prediction,
                          .interpolation = switches_.interpolation,
                          .max_predicted_nearby = max_predicted_nearby});
    if (client.state() == ClientState::syncing) {
        budget_kbit_ = default_budget_kbit;
    } else if (budget_kbit_ != switches_.budget_kbit &&
               client.send(BudgetRequest{switches_.budget_kbit})) {
        budget_kbit_ = switches_.budget_kbit;
    }
}

Orders Window::read_orders(glm::vec3 muzzle) const {
    const Uint8* held = SDL_GetKeyboardState(nullptr);
    const Uint32 buttons = SDL_GetMouseState(nullptr, nullptr);
    const auto axis = [&](SDL_Scancode plus, SDL_Scancode minus) {
        return static_cast<float>(held[plus] - held[minus]);
    };
    const glm::vec2 ahead = normalize(glm::vec2{Canvas::gaze.x, Canvas::gaze.z});
    const glm::vec2 move = ahead * axis(SDL_SCANCODE_W, SDL_SCANCODE_S) +
                           glm::vec2{-ahead.y, ahead.x} * axis(SDL_SCANCODE_D, SDL_SCANCODE_A);

    Orders orders = tapped_;
    orders.controls.move = move / std::max(length(move), 1.0F);
    orders.controls.jump |= held[SDL_SCANCODE_SPACE] != 0;
    orders.trigger.rocket |= held[SDL_SCANCODE_F] != 0 || (buttons & SDL_BUTTON_LMASK) != 0;
    orders.trigger.rail |= held[SDL_SCANCODE_E] != 0 || (buttons & SDL_BUTTON_RMASK) != 0;
    orders.driving = {.throttle = axis(SDL_SCANCODE_W, SDL_SCANCODE_S),
                      .steer = axis(SDL_SCANCODE_A, SDL_SCANCODE_D),
                      .brake = held[SDL_SCANCODE_SPACE] != 0};
    orders.aim_along(aim_point() - muzzle);
    return orders;
}

/// What is under the cursor. Over the floor, the point at the height of a fighter's chest.
glm::vec3 Window::aim_point() const {
    constexpr float chest_height = 0.8F;
    const kit::Ray sight{canvas_.camera().unproject({cursor_, -100}), Canvas::gaze, 200};
    const float to_chest = (chest_height - sight.origin.y) / sight.direction.y;
    const auto hit = game_.pick(sight);
    return sight.at(hit ? hit->distance + 0.2F : to_chest);
}

void Window::draw(Time now) {
    const auto self = game_.shown(game_.fighter());
    const float seconds =
        std::chrono::duration<float>{now - std::exchange(last_frame_, now)}.count();
    if (self) {
        focus_ = mix(self->position, focus_, std::exp(-10 * seconds));
    }
    canvas_.begin(focus_, switches_.view_radius ? 15 : 32);
    draw_solids(canvas_, game_);

    const Pen pen{display_.begin()};
    const Lens& camera = canvas_.camera();
    draw_effects(pen, camera, game_, now);
    if (switches_.ghosts) {
        draw_ghosts(pen, camera, game_);
    }
    if (self && switches_.view_radius) {
        draw_ring(pen, camera, {self->position.x, 0, self->position.z}, view_radius, colours::cyan);
    }
    pen.line(cursor_ - glm::vec2{8, 0}, cursor_ + glm::vec2{8, 0}, colours::white, 2);
    pen.line(cursor_ - glm::vec2{0, 8}, cursor_ + glm::vec2{0, 8}, colours::white, 2);
    overlay_.draw(pen, game_, switches_);
    if (const std::string words = status(); !words.empty()) {
        pen.banner(words);
    }
    display_.show(canvas_.finish());
}

void Window::draw_kill_cam(const GameClient& replay) {
    if (const auto victim = replay.shown(kill_cam_.victim())) {
        focus_ = victim->position;
    }
    canvas_.begin(focus_, 40);
    draw_solids(canvas_, replay);
    const Pen pen{display_.begin()};
    draw_effects(pen, canvas_.camera(), replay, kill_cam_.time());
    pen.rectangle({0, 0}, {Canvas::size.x, 56}, colours::ink, 0.85F);
    pen.centred({Canvas::size.x / 2, 15}, "Kill-cam", colours::white, 2);
    display_.show(canvas_.finish());
}

std::string Window::status() const {
    const entangle::Client& client = game_.network();
    switch (client.state()) {
    case ClientState::connecting:
        return "Connecting...";
    case ClientState::syncing:
        return fmt::format("Loading the arena: {:.0f} %", client.progress() * 100);
    case ClientState::interrupted:
        return "The server has gone silent. Trying to resume...";
    case ClientState::disconnected:
        return fmt::format("Disconnected: {}. Press Esc.", why_disconnected(client));
    case ClientState::playing:
        break;
    }
    const entt::entity self = game_.fighter();
    return self != entt::null && is_down(game_.registry(), self) ? "You are down. Respawning..."
                                                                 : "";
}

void Window::show_failure(std::string_view message) {
    constexpr Uint64 patience_ms = 6000;
    Display display;
    for (const Uint64 start = SDL_GetTicks64(); SDL_GetTicks64() - start < patience_ms;) {
        Pen{display.begin()}.banner(std::string{message});
        display.show({});
        SDL_Event event;
        if (SDL_WaitEventTimeout(&event, 100) != 0 &&
            (event.type == SDL_QUIT || event.type == SDL_KEYDOWN)) {
            return;
        }
    }
}

} // namespace arena
