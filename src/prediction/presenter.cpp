#include "prediction/presenter.hpp"

namespace entangle::prediction {
namespace {

// The objects in a channel's memory.
constexpr std::size_t previous_tick = 0;
constexpr std::size_t before_correcting = 1;

/// A `Presented<T>` starts with its `T`.
std::byte* value_in(entt::sparse_set& presented, entt::entity entity) {
    return presented.contains(entity) ? static_cast<std::byte*>(presented.value(entity)) : nullptr;
}

} // namespace

Presenter::Presenter(world::Lifecycle& lifecycle) : lifecycle_{&lifecycle} {
    for (const schema::Type& type : lifecycle.population().catalog().components) {
        scratch_.emplace_back(type, 2);
        lanes_.resize(std::max(lanes_.size(), type.lanes.size()));
    }
    lifecycle.population().on_end().connect<&Presenter::forget>(*this);
}

Presenter::~Presenter() {
    lifecycle_->population().on_end().disconnect(this);
}

void Presenter::forget(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        for (const Channel& channel : found->second.channels) {
            channel.presented->remove(entity);
        }
        shown_.erase(entity);
    }
    predicted_.remove(entity);
}

void Presenter::follow(entt::entity entity, const schema::Layout& layout, bool predicted,
                       bool jumped) {
    if (!layout.interpolated && !shown_.contains(entity)) {
        return;
    }
    Shown& shown = shown_[entity];
    std::erase_if(shown.channels, [&](const Channel& channel) {
        return layout.find(*channel.type) == nullptr && (channel.presented->remove(entity), true);
    });
    for (const schema::Layout::Part& part : layout.parts) {
        if (part.type->behaviour.interpolated &&
            std::ranges::count(shown.channels, part.type, &Channel::type) == 0) {
            shown.channels.push_back({part.type,
                                      &part.type->presented(lifecycle_->population().registry()),
                                      Track{*part.type}});
        }
    }
    for (Channel& channel : shown.channels) {
        const schema::Layout::Part& part = *layout.find(*channel.type);
        set_predicted(entity, channel, predicted && (part.predicted() || part.once));
        if (jumped) {
            channel.track.cut();
            channel.rebase = false;
        }
    }
    shown.halted = false;
    shown.snaps |= jumped && predicted;
    if (std::exchange(shown.predicted, predicted) != predicted) {
        predicted ? static_cast<void>(predicted_.push(entity)) : predicted_.erase(entity);
    }
}

void Presenter::set_predicted(entt::entity entity, Channel& channel, bool predicted) {
    if (std::exchange(channel.predicted, predicted) == predicted) {
        return;
    }
    channel.rebase = true;
    channel.memory = predicted ? world::Objects{*channel.type, 2} : world::Objects{};
    if (const std::byte* object = lifecycle_->population().column(*channel.type).find(entity);
        predicted && object != nullptr) {
        channel.type->value->assign(channel.memory[previous_tick], object);
    }
}

void Presenter::add_state(const replication::Mirror& mirror, double tick, double rested,
                          const wire::Lane* lanes) {
    const auto found = shown_.find(mirror.entity);
    if (found == shown_.end()) {
        return;
    }
    for (Channel& channel : found->second.channels) {
        const schema::Layout::Part& part = *mirror.layout->find(*channel.type);
        if (part.once) {
            continue;
        }
        const std::byte* visible =
            channel.predicted ? nullptr : value_in(*channel.presented, mirror.entity);
        const bool overrun = visible != nullptr && !channel.track.empty() &&
                             moment_.view > channel.track.last_tick();
        if (overrun) {
            const world::Objects& scratch = scratch_[channel.type->index];
            channel.track.sample(moment_.view, moment_.reach, moment_.heard, scratch[0],
                                 scratch[1]);
            channel.type->quantise(scratch[0], lanes_.data(), [](const schema::Leaf&) {});
        }
        channel.track.prepare(tick, moment_.view, rested, overrun ? lanes_.data() : nullptr);
        channel.track.add(tick, lanes + part.first_lane);
    }
}

void Presenter::halt(entt::entity entity) {
    if (const auto found = shown_.find(entity); found != shown_.end()) {
        found->second.halted = true;
    }
}

bool Presenter::end_at(entt::entity entity, double tick, Event::Kind event) {
    const auto found = shown_.find(entity);
    if (found == shown_.end() || found->second.predicted || found->second.channels.empty()) {
        return false;
    }
    endings_.push_back({tick, entity, event});
    return true;
}

void Presenter::end_until(double view) {
    entt::registry& registry = lifecycle_->population().registry();
    std::erase_if(endings_, [&](const Ending& ending) {
        if (ending.tick <= view && registry.valid(ending.entity)) {
            lifecycle_->dismiss(ending.entity, ending.event);
        }
        return ending.tick <= view;
    });
}

template <typename Visit>
void Presenter::each_predicted(const Visit& visit) {
    for (const entt::entity entity : predicted_) {
        Shown& shown = shown_.at(entity);
        for (Channel& channel : shown.channels) {
            const std::byte* object = lifecycle_->population().column(*channel.type).find(entity);
            if (channel.predicted && object != nullptr) {
                visit(entity, shown, channel, object);
            }
        }
    }
}

void Presenter::before_step() {
    each_predicted([](entt::entity, Shown&, Channel& channel, const std::byte* object) {
        channel.type->value->assign(channel.memory[previous_tick], object);
    });
}

void Presenter::teleported(entt::entity entity) {
    each_predicted([&](entt::entity each, Shown& shown, Channel& channel, const std::byte* object) {
        if (each == entity) {
            channel.type->value->assign(channel.memory[previous_tick], object);
            channel.offset.clear();
            shown.snaps = true;
        }
    });
}

void Presenter::before_correction() {
    each_predicted([&](entt::entity, Shown&, Channel& channel, const std::byte* object) {
        std::byte* visible = channel.memory[before_correcting];
        blend(*channel.type, channel.memory[previous_tick], object, moment_.share, visible);
        channel.offset.apply(*channel.type, visible);
        channel.correcting = true;
    });
}

void Presenter::after_correction() {
    each_predicted(
        [&](entt::entity entity, Shown& shown, Channel& channel, const std::byte* object) {
            std::byte* actual = scratch_[channel.type->index][0];
            if (shown.snaps || !channel.presented->contains(entity)) {
                channel.offset.clear();
            } else if (channel.correcting) {
                blend(*channel.type, channel.memory[previous_tick], object, moment_.share, actual);
                channel.offset.set(*channel.type, channel.memory[before_correcting], actual);
            }
            channel.correcting = false;
        });
}

void Presenter::end_update() {
    for (const entt::entity entity : predicted_) {
        shown_.at(entity).snaps = false;
    }
}

bool Presenter::evaluate(entt::entity entity, const Shown& shown, Channel& channel,
                         std::byte* out) {
    const schema::Type& type = *channel.type;
    const std::byte* object = lifecycle_->population().column(type).find(entity);
    if (object == nullptr ||
        (shown.predicted && lifecycle_->population().registry().all_of<Despawning>(entity))) {
        return false;
    }
    type.value->assign(out, object);
    if (channel.predicted) {
        blend(type, channel.memory[previous_tick], object, moment_.share, out);
        return true;
    }
    if (channel.track.empty()) {
        return true;
    }
    channel.track.sample(moment_.view, shown.halted ? 0 : moment_.reach, moment_.heard, out,
                         scratch_[type.index][1]);
    return shown.predicted || moment_.view >= channel.track.first_tick() ||
           channel.presented->contains(entity);
}

void Presenter::present(entt::entity entity, const Shown& shown, Channel& channel) {
    const schema::Type& type = *channel.type;
    std::byte* value = scratch_[type.index][0];
    channel.track.forget_before(moment_.view);
    if (!evaluate(entity, shown, channel, value)) {
        channel.presented->remove(entity);
        return;
    }
    std::byte* visible = value_in(*channel.presented, entity);
    if (std::exchange(channel.rebase, false) && visible != nullptr) {
        channel.offset.set(type, visible, value);
    }
    channel.offset.fade(moment_.fade);
    channel.offset.apply(type, value);
    if (visible != nullptr) {
        type.value->assign(visible, value);
    } else {
        channel.presented->push(entity, value);
    }
}

void Presenter::present(const Moment& moment) {
    moment_ = moment;
    for (auto [entity, shown] : shown_) {
        for (Channel& channel : shown.channels) {
            present(entity, shown, channel);
        }
    }
}

} // namespace entangle::prediction
