#include "window/cinema.hpp"

#include "window/overlay.hpp"
#include "window/scene.hpp"

#include <fmt/format.h>

#include <set>

namespace arena {

namespace {

constexpr std::int64_t skip_ticks = 5 * tick_rate;
constexpr glm::vec2 bar_corner{190, Canvas::size.y - 44};
constexpr glm::vec2 bar_size{Canvas::size.x - 380, 10};

std::string clock_text(std::int64_t ticks) {
    const std::int64_t tenths = ticks * 10 / tick_rate;
    return fmt::format("{}:{:02}.{}", tenths / 600, tenths / 10 % 60, tenths % 10);
}

} // namespace

bool Cinema::frame(Time now) {
    if (!read_events()) {
        return false;
    }
    const Time time = playback_->clock(now);
    game_.update(time);
    if (last_tick_ != playback_->last_tick()) {
        last_tick_ = playback_->last_tick();
        grown_ = now;
    }
    // A seek takes a few updates, in which there is nothing new to draw.
    if (!playback_->seeking() || game_.network().state() == entangle::ClientState::disconnected) {
        if (followed() == entt::null) {
            follow_next();
        }
        draw(time, std::chrono::duration<float>{now - std::exchange(last_frame_, now)}.count());
    }
    return true;
}

bool Cinema::read_events() {
    for (SDL_Event event; SDL_PollEvent(&event) != 0;) {
        const bool is_key = event.type == SDL_KEYDOWN;
        if (event.type == SDL_QUIT ||
            (is_key && event.key.keysym.scancode == SDL_SCANCODE_ESCAPE)) {
            return false;
        }
        if (is_key) {
            press(event.key.keysym.scancode);
        } else if (event.type == SDL_MOUSEBUTTONDOWN) {
            const glm::vec2 place = glm::vec2{event.button.x, event.button.y} - bar_corner;
            const auto length =
                static_cast<float>(playback_->last_tick() - playback_->first_tick());
            if (place.y > -bar_size.y) {
                playback_->seek(playback_->first_tick() +
                                std::lround(length * place.x / bar_size.x));
            }
        }
    }
    return true;
}

void Cinema::press(SDL_Scancode key) {
    entangle::Playback& playback = *playback_;
    switch (key) {
        // clang-format off
    case SDL_SCANCODE_SPACE: playback.set_paused(!playback.paused()); break;
    case SDL_SCANCODE_LEFT: playback.seek(playback.tick() - skip_ticks); break;
    case SDL_SCANCODE_RIGHT: playback.seek(playback.tick() + skip_ticks); break;
    case SDL_SCANCODE_HOME: playback.seek(playback.first_tick()); break;
    case SDL_SCANCODE_DOWN: playback.set_speed(playback.speed() / 2); break;
    case SDL_SCANCODE_UP: playback.set_speed(playback.speed() * 2); break;
    case SDL_SCANCODE_TAB: follow_next(); break;
    case SDL_SCANCODE_V: wide_ = !wide_; break;
    default: break;
        // clang-format on
    }
}

entt::entity Cinema::followed() const {
    return game_.network().resolve(followed_);
}

// The recording client's own fighter comes first.
void Cinema::follow_next() {
    std::set<entangle::NetRef> fighters;
    for (const entt::entity fighter : game_.registry().view<Fighter>()) {
        const auto* owner = game_.registry().try_get<entangle::Owner>(fighter);
        if (!followed_ && owner != nullptr && owner->client == playback_->recorded_by()) {
            followed_ = game_.network().ref(fighter);
            return;
        }
        fighters.insert(game_.network().ref(fighter));
    }
    if (!fighters.empty()) {
        const auto next = fighters.upper_bound(followed_);
        followed_ = next != fighters.end() ? *next : *fighters.begin();
    }
}

void Cinema::draw(Time time, float seconds) {
    if (const auto pose = game_.shown(followed())) {
        focus_ = mix(pose->position, focus_, std::exp(-10 * seconds));
    }
    canvas_.begin(focus_, wide_ ? 15 : 32);
    draw_solids(canvas_, game_);

    const Pen pen{display_.begin()};
    draw_effects(pen, canvas_.camera(), game_, time);
    draw_standing(pen, game_, followed());
    draw_controls(pen);
    display_.show(canvas_.finish());
}

void Cinema::draw_controls(const Pen& pen) const {
    const entangle::Playback& playback = *playback_;
    const std::int64_t played = playback.tick() - playback.first_tick();
    const std::int64_t length = playback.last_tick() - playback.first_tick();
    const glm::vec2 window{Canvas::size};
    pen.rectangle({0, window.y - 56}, {window.x, 56}, colours::ink, 0.85F);
    pen.rectangle(bar_corner, bar_size, colours::white, 0.15F);
    const float share = static_cast<float>(played + 1) / static_cast<float>(length + 1);
    pen.rectangle(bar_corner, {bar_size.x * share, bar_size.y}, colours::cyan);
    pen.text({12, bar_corner.y - 2}, clock_text(played) + " / " + clock_text(length),
             colours::white);
    pen.text(bar_corner + glm::vec2{bar_size.x + 12, -2},
             fmt::format("{}  tick {}",
                         playback.paused() ? "paused" : fmt::format("x{:g}", playback.speed()),
                         static_cast<std::int64_t>(playback.tick())),
             colours::white);
    pen.centred({window.x / 2, window.y - 19},
                "Space pause    Left Right 5 s    Down Up speed    Home start    click seek    "
                "Tab next fighter    V zoom    Esc quit",
                colours::white);

    if (game_.network().state() == entangle::ClientState::disconnected) {
        pen.banner(why_disconnected(game_.network()));
    } else if (played == length &&
               (!is_following_ || last_frame_ - grown_ > std::chrono::seconds{1})) {
        const entangle::Result<> whole = playback.status();
        pen.banner(!whole          ? whole.error().message
                   : is_following_ ? "Waiting for the match"
                                   : "The end");
    }
}

} // namespace arena
