#include "client/session/payload_sender.hpp"

namespace entangle::client {

void PayloadSender::start() {
    first_mark_ += sent_.size();
    sent_.clear();
}

void PayloadSender::take_deliveries(Time now) {
    session_->take_deliveries([&](std::uint64_t mark) {
        ENTANGLE_ASSERT(mark >= first_mark_, "payloads are reported in the order sent");
        sent_.pop(static_cast<std::size_t>(mark - first_mark_));
        first_mark_ = mark;
        const Sent& sent = sent_.front();
        if (commands_ == &inputs_->commands()) {
            timeline_->payload_delivered(sent.first_new, sent.newest, now);
        }
        if (sent.commands != 0) {
            // An interim packet may have been sent at any tick before the next snapshot's.
            const Tick interim =
                session_->welcome()->cadence.tick_of(session_->interim_after() + 1) - 1;
            commands_->delivered(sent.commands, std::max(timeline_->server_tick(), interim));
        }
    });
    commands_->forget_until(timeline_->server_tick() -
                            static_cast<std::int64_t>(history_depth(entities_->catalog())));
}

/// Inputs do not gather beyond a third of their room, which leaves some for presses and repeats.
bool PayloadSender::are_inputs_due() {
    const std::int64_t gathered = entities_->tick() - last_tick_;
    return !inputs_->empty() && gathered != 0 &&
           (gathered < 0 || timeline_->is_send_due(gathered) ||
            (std::exchange(measured_, entities_->tick()) != entities_->tick() &&
             inputs_->bits_for(gathered) > max_bits() / 3));
}

void PayloadSender::send(Time now) {
    const Tick tick = entities_->tick();
    const Duration length = world::TickRate{entities_->catalog().tick_rate}.span_of(1);
    const Duration interval = length * timeline_->ticks_per_send();
    // Without inputs, it sends if the next update would be too late, but at most once a tick.
    const Duration frame = now - std::exchange(last_update_, now);
    const Duration leeway = length / 16;
    const Duration wait =
        inputs_->empty() ? std::clamp(interval + leeway - frame, length - leeway, interval - leeway)
                         : interval + length;
    if (last_send_ && now - *last_send_ < wait && !are_inputs_due()) {
        return;
    }
    last_send_ = now;
    const Tick first_new = std::min(std::exchange(last_tick_, tick) + 1, tick);
    payload_.clear();
    put_stamp(payload_, timeline_->stamp(now, first_new));
    const std::int64_t ticks =
        std::max(timeline_->ticks_to_repeat(tick),
                 std::min(tick - first_new + 1, tick - timeline_->server_tick()));
    sent_.push({first_new, tick,
                inputs_->write(payload_, *commands_, {ticks, tick - first_new + 1}, max_bits())});
    session_->send(payload_, first_mark_ + sent_.size() - 1);
}

} // namespace entangle::client
