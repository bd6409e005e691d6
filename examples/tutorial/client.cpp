#include "game.hpp"

#include <entangle/link.hpp>
#include <entangle/udp.hpp>

#define SDL_MAIN_HANDLED
#include <SDL.h>

#include <iostream>

using namespace std::chrono_literals;

Controls read_keys(bool& quit) {
    Controls controls;
    for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
        quit |= event.type == SDL_QUIT;
        controls.fire |= event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_SPACE &&
                         event.key.repeat == 0;
    }
    const Uint8* down = SDL_GetKeyboardState(nullptr);
    controls.move = {down[SDL_SCANCODE_RIGHT] - down[SDL_SCANCODE_LEFT],
                     down[SDL_SCANCODE_DOWN] - down[SDL_SCANCODE_UP]};
    return controls;
}

void draw(SDL_Renderer* screen, const entangle::Client& client) {
    SDL_SetRenderDrawColor(screen, 20, 20, 30, 255);
    SDL_RenderClear(screen);
    entt::registry& registry = client.registry();
    for (auto [entity, shown] : registry.view<entangle::Presented<Position>>().each()) {
        const bool mine = client.owner_of(entity) == client.id();
        const Player* player = registry.try_get<Player>(entity);
        const auto size = static_cast<float>(player ? 30 - player->hits_taken % 5 * 4 : 6);
        const SDL_FRect box{shown->value.x - size / 2, shown->value.y - size / 2, size, size};
        SDL_SetRenderDrawColor(screen, mine ? 80 : 240, 160, mine ? 240 : 80, 255);
        SDL_RenderFillRectF(screen, &box);
    }
    SDL_RenderPresent(screen);
}

int main() {
    SDL_Window* window = nullptr;
    SDL_Renderer* screen = nullptr;
    if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
        SDL_CreateWindowAndRenderer(600, 600, 0, &window, &screen) != 0) {
        std::cerr << SDL_GetError() << '\n';
        return 1;
    }

    entt::registry registry;
    const auto socket = entangle::UdpClient::create({.host = "127.0.0.1", .port = port}).value();
    entangle::FaultyTransport link{*socket, entangle::LinkFaults::symmetric(150ms, 0.05)};
    entangle::Client client{registry, make_schema(), link};

    for (bool quit = false; !quit; SDL_Delay(4)) {
        const Controls controls = read_keys(quit);
        if (const entt::entity me = client.find_own<Player>(); me != entt::null) {
            client.set_input(me, controls).value();
        }
        const auto now = std::chrono::steady_clock::now();
        client.update(now, play);
        client.present(now);
        draw(screen, client);
        if (client.state() == entangle::ClientState::disconnected) {
            std::cerr << client.disconnect_reason().message << '\n';
            return 1;
        }
    }
    SDL_Quit();
}
