#pragma once

#include "game/client.hpp"

#include <entangle/recording.hpp>

namespace arena {

/// While a player's fighter is down, it plays the last seconds again, from a recording in memory.
class KillCam {
public:
    explicit KillCam(GameClient& live);

    /// Call it every frame, after the live game's update.
    void update(Time now);

    /// The game as it was, or null if there is nothing to show.
    [[nodiscard]] const GameClient* replay() const {
        return playback_ && !playback_->seeking() ? &*replay_ : nullptr;
    }
    /// These two are of the replay: the player's fighter, and its clock.
    [[nodiscard]] entt::entity victim() const { return replay_->network().resolve(victim_); }
    [[nodiscard]] Time time() const { return time_; }

private:
    void begin();
    void end();

    GameClient* live_;
    entangle::Recorder recorder_;
    /// The server's tick when the fighter went down, while it is.
    std::optional<entangle::Tick> downed_;
    bool has_begun_ = false;
    entangle::NetRef victim_;
    std::unique_ptr<entangle::Playback> playback_;
    std::optional<GameClient> replay_;
    Time time_{};
};

} // namespace arena
