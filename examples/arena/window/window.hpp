#pragma once

#include "game/kill_cam.hpp"
#include "window/display.hpp"
#include "window/overlay.hpp"

namespace arena {

/// A person's way into the match: it turns keys into orders, and draws what the client presents.
class Window {
public:
    Window(entangle::Transport& transport, const Switches& switches);

    /// Plays and draws one frame. Returns false once the window has been closed.
    bool frame(Time now);

    [[nodiscard]] GameClient& game() { return game_; }

    /// Shows why there is no game, until a key is pressed or a few seconds have passed.
    static void show_failure(std::string_view message);

private:
    bool read_events();
    void apply_switches();
    [[nodiscard]] Orders read_orders(glm::vec3 muzzle) const;
    [[nodiscard]] glm::vec3 aim_point() const;
    void draw(Time now);
    void draw_kill_cam(const GameClient& replay);
    [[nodiscard]] std::string status() const;

    Display display_;
    Canvas canvas_;
    Overlay overlay_;
    Switches switches_;
    entangle::FaultyTransport link_;
    GameClient game_{link_};
    KillCam kill_cam_{game_};
    /// What the server was last asked for.
    std::uint32_t budget_kbit_ = default_budget_kbit;
    /// Keys and buttons pressed since the last tick, so that none is too brief to count.
    Orders tapped_;
    glm::vec2 cursor_{Canvas::size.x / 3, Canvas::size.y / 3};
    glm::vec3 focus_{0};
    Time last_frame_{};
};

} // namespace arena
