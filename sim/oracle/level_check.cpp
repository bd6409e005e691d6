#include "oracle/level_check.hpp"

#include "oracle/state_check.hpp"

namespace sim {

void LevelCheck::check_frame() {
    const entangle::Client& client = context_.client;
    const History& history = context_.history;
    if (std::erase_if(starts_, [&](const auto& start) { return start.first != client.id(); }) > 0) {
        told_ = 0;
    }
    for (const entangle::Event& event : client.events()) {
        told_ = event.kind == entangle::Event::Kind::joined ? 0 : told_;
        if (event.kind == entangle::Event::Kind::level_started) {
            is_loading_ = true;
            ++told_;
        }
    }
    if (client.state() != entangle::ClientState::playing || !std::exchange(is_loading_, false) ||
        told_ == 0 || starts_.empty()) {
        return;
    }
    if (told_ > starts_.size()) {
        fail(promise::events, "client {} was told of a level that was not started",
             number(client.id()));
    }
    context_.findings.count("levels checked");
    const Tick start = starts_[told_ - 1].second;
    for (const Entry& entry : history.latest().entries) {
        if (start >= history.oldest() && copy_in_view(client, entry.ref) == entt::null &&
            history.always_seen(client.id(), entry.ref, start, history.latest().tick)) {
            context_.findings.add(promise::events,
                                  "client {} is synced with the level of tick {}, but lacks {}\n{}",
                                  number(client.id()), number(start), name(entry.ref),
                                  history.describe_changes(client.id(), entry.ref));
        }
    }
}

} // namespace sim
