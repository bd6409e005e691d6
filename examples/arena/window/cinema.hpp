#pragma once

#include "game/client.hpp"
#include "window/display.hpp"
#include "window/pen.hpp"

#include <entangle/recording.hpp>

namespace arena {

/// Shows a recording. The game's client is the ordinary one, with a playback for its transport.
class Cinema {
public:
    Cinema(entangle::Playback& playback, bool is_following)
        : playback_{&playback}, is_following_{is_following}, game_{playback} {}

    /// Plays and draws one frame. Returns false once the window has been closed.
    bool frame(Time now);

private:
    bool read_events();
    void press(SDL_Scancode key);
    /// The fighter that the camera follows.
    [[nodiscard]] entt::entity followed() const;
    void follow_next();
    void draw(Time time, float seconds);
    void draw_controls(const Pen& pen) const;

    entangle::Playback* playback_;
    bool is_following_;
    /// The last tick that could be shown, and since when.
    entangle::Tick last_tick_{};
    Time grown_{};
    Display display_;
    Canvas canvas_;
    GameClient game_;
    /// A reference outlasts a seek, which makes every entity anew.
    entangle::NetRef followed_;
    bool wide_ = false;
    glm::vec3 focus_{0};
    Time last_frame_{};
};

} // namespace arena
