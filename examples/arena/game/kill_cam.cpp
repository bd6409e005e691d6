#include "game/kill_cam.hpp"

namespace arena {
namespace {

// The replay fits into the two seconds until the respawn. It starts a little after the hit, so that
// it can show that too.
constexpr std::int64_t ticks_before = tick_rate * 5 / 4;
constexpr std::int64_t ticks_after = tick_rate / 4;

} // namespace

KillCam::KillCam(GameClient& live)
    : live_{&live},
      recorder_{entangle::Recorder::start_in_memory(live.network(), std::chrono::seconds{2})} {}

void KillCam::update(Time now) {
    const entt::entity self = live_->fighter();
    const entangle::Tick tick = live_->network().server_tick();
    if (self == entt::null || !is_down(live_->registry(), self)) {
        downed_.reset();
        has_begun_ = false;
        end();
        return;
    }
    downed_ = downed_.value_or(tick);
    if (!has_begun_ && tick >= *downed_ + ticks_after) {
        has_begun_ = true;
        victim_ = live_->network().ref(self);
        begin();
    }
    if (playback_) {
        time_ = playback_->clock(now);
        replay_->update(time_);
    }
}

/// If there is nothing to play, the player just waits for the respawn.
void KillCam::begin() {
    const auto clip = recorder_.clip();
    auto opened = clip ? entangle::Playback::from_memory(*clip, require(shared_types().build()))
                       : clip.error();
    if (opened) {
        playback_ = *std::move(opened);
        playback_->seek(*downed_ - ticks_before);
        replay_.emplace(*playback_);
    }
}

void KillCam::end() {
    replay_.reset();
    playback_.reset();
}

} // namespace arena
