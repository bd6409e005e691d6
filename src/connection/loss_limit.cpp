#include "connection/loss_limit.hpp"

#include <algorithm>
#include <cmath>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

/// Loss this far above the noise is let pass; under a ceiling, only `slight_excess` is.
constexpr double tolerated_excess = 0.03;
constexpr double slight_excess = 0.005;
/// The excess that the alarm is quickest to notice.
constexpr double clear_excess = 0.13;
/// Logs of odds: at which loss is suspected, and at which a trial is decided.
constexpr double alarming_odds = 6;
constexpr double deciding_odds = 5;

/// A rate is judged over this long at least, since a bottleneck may let a burst through.
constexpr Duration min_span = 300ms;
constexpr Duration min_probe_span = 150ms;
/// A measurement ends at either count.
constexpr double enough_losses = 16;
constexpr double enough_packets = 200;
/// So many packets in a row show that the loss being measured is over.
constexpr int enough_clean = 40;
/// A sender of few packets gathers evidence slowly. After this long without a loss, the loss is
/// over, and a trial that does not look like helping has failed. One that does has twice as long.
constexpr Duration max_span = 2s;

/// A trial runs at this share of what arrived.
constexpr double trial_share = 0.9;
/// A trial that helps leaves at most this share of the loss, which may be noise not yet known.
constexpr double remaining_share = 0.3;
/// Each step of a probe adds twice the share that the one before did.
constexpr double first_probe_gain = 0.1;
constexpr int max_probe_steps = 4;
/// Noise hides a step's loss for longer: a step takes this many packets for each unit of noise.
constexpr double probe_packets = 300;
constexpr double max_trust = 0.5;
constexpr double min_trust = 0.04;
constexpr double max_noise = 0.9;
constexpr Duration noise_life = 30s;
/// The noise is over after a clean run in which it would have caused so many losses.
constexpr double missed_losses = 3;

/// A failed probe loses packets for a round trip, so the rest after it grows with that. A longer
/// rest would delay the full rate once the bottleneck has gone.
Duration rest_after_probe(Duration round_trip) {
    return 1850ms + 2 * round_trip;
}

} // namespace

LossLimit::LossLimit(double min_rate) : min_rate_{min_rate} {
    begin(Phase::watching, Time::min());
}

void LossLimit::begin(Phase phase, Time now) {
    phase_ = phase;
    since_ = now;
    tally_ = {};
    suspicion_ = 0;
    const double usual = noise_ + (ceiling_ == none ? tolerated_excess : slight_excess);
    const double excessive = std::min(noise_ + clear_excess, (1 + usual) / 2);
    if_lost_ = std::log(excessive / usual);
    if_delivered_ = std::log((1 - excessive) / (1 - usual));
}

void LossLimit::delivered(std::size_t bytes, Time sent) {
    ++since_loss_;
    if (sent < since_) {
        return;
    }
    if (!tally_.started) {
        tally_ = {.first = sent, .last = sent, .started = true};
    }
    if (sent != tally_.first) {
        tally_.last = sent;
        ++tally_.packets;
        tally_.bytes += static_cast<double>(bytes);
    }
    ++tally_.clean_run;
    suspicion_ = std::max(suspicion_ + if_delivered_, 0.0);
}

void LossLimit::lost(Time sent) {
    since_loss_ = 0;
    if (sent >= since_) {
        suspicion_ += if_lost_;
        tally_.clean_run = 0;
        tally_.last_loss = sent;
        if (sent != tally_.first) {
            ++tally_.packets;
            ++tally_.losses;
        }
    }
}

void LossLimit::excuse(Time now) {
    // A probe keeps the steps that it has passed, and takes its present one again.
    phase_ == Phase::probing ? begin(Phase::probing, now) : settle(now);
}

void LossLimit::settle(Time now) {
    limit_ = ceiling_;
    begin(Phase::watching, now);
}

void LossLimit::review(Duration round_trip, Time now) {
    switch (phase_) {
    case Phase::watching:
        watch(now);
        break;
    case Phase::measuring:
        measure(now);
        break;
    case Phase::trying:
        judge_trial(round_trip, now);
        break;
    case Phase::probing:
        probe(round_trip, now);
        break;
    }
}

void LossLimit::watch(Time now) {
    if (now >= recheck_) {
        // The noise may have ended, and a bottleneck taken its place.
        recheck_ = Time::max();
        noise_ = 0;
        begin(Phase::measuring, now);
    } else if (suspicion_ > alarming_odds) {
        begin(Phase::measuring, now);
    } else if (now >= next_probe_) {
        begin_probing(now);
    }
}

void LossLimit::measure(Time now) {
    if (tally_.span() >= min_span &&
        (tally_.clean_run >= enough_clean || tally_.clean_for() > max_span)) {
        begin(Phase::watching, now);
        return;
    }
    if (tally_.span() < min_span ||
        (tally_.losses < enough_losses && tally_.packets < enough_packets)) {
        return;
    }
    if (tally_.loss() < noise_ + tolerated_excess) {
        begin(Phase::watching, now);
        return;
    }
    const double arrived = tally_.bytes / std::chrono::duration<double>{tally_.span()}.count();
    loss_before_ = tally_.loss();
    if (arrived / (1 - loss_before_) < min_rate_) {
        // No lower rate can be tried.
        accept_noise(loss_before_, now);
        return;
    }
    limit_ = std::max(trial_share * arrived / (1 - noise_), min_rate_);
    begin(Phase::trying, now);
}

void LossLimit::judge_trial(Duration round_trip, Time now) {
    if (tally_.span() < min_span) {
        return;
    }
    const double if_helped = std::max(noise_ + slight_excess, remaining_share * loss_before_);
    const double odds =
        tally_.losses * std::log(if_helped / loss_before_) +
        (tally_.packets - tally_.losses) * std::log((1 - if_helped) / (1 - loss_before_));
    const bool is_overdue = tally_.span() > 2 * max_span || tally_.clean_for() > max_span;
    if (odds > (is_overdue ? 0 : deciding_odds)) {
        // Loss that merely passed would look the same, so a first or doubtful ceiling is probed at
        // once.
        const bool is_doubtful = ceiling_ == none || tally_.span() > max_span;
        next_probe_ = is_doubtful ? now : now + rest_after_probe(round_trip);
        trust_ = ceiling_ == none ? max_trust : std::max(trust_ / 4, min_trust);
        ceiling_ = limit_;
        // The limit made room for the noise, which may have ended.
        if (tally_.clean_run * noise_ > missed_losses) {
            noise_ = 0;
        }
        recheck_ = noise_ > 0 ? now : Time::max();
        begin(Phase::watching, now);
    } else if (odds < (tally_.span() > max_span ? 0 : -deciding_odds)) {
        accept_noise((tally_.loss() + loss_before_) / 2, now);
    }
}

void LossLimit::accept_noise(double loss, Time now) {
    noise_ = std::min(loss, max_noise);
    recheck_ = now + noise_life;
    next_probe_ = ceiling_ == none ? Time::max() : now;
    settle(now);
}

void LossLimit::begin_probing(Time now) {
    probe_steps_ = 0;
    passed_ = ceiling_;
    limit_ = ceiling_ * (1 + first_probe_gain);
    begin(Phase::probing, now);
}

/// After a clean run that the noise would hardly allow, there is none to hide a step's loss.
bool LossLimit::may_hide_loss() const {
    return tally_.packets < probe_packets * noise_ &&
           since_loss_ * -std::log1p(-noise_) < alarming_odds;
}

void LossLimit::probe(Duration round_trip, Time now) {
    if (suspicion_ > alarming_odds) {
        // A step may have passed only because the bottleneck lets a burst through.
        ceiling_ += (passed_ - ceiling_) * trust_ / (probe_steps_ > 1 ? 1 : 2);
        const bool was_far_too_low = probe_steps_ > 1 && trust_ == max_trust;
        next_probe_ = now + rest_after_probe(round_trip) / (was_far_too_low ? 4 : 1);
        settle(now);
    } else if (tally_.span() < min_probe_span || may_hide_loss() ||
               suspicion_ > alarming_odds / 3) {
        return;
    } else if (++probe_steps_ < max_probe_steps) {
        passed_ = limit_;
        limit_ *= 1 + std::ldexp(first_probe_gain, probe_steps_);
        begin(Phase::probing, now);
    } else {
        ceiling_ = none;
        next_probe_ = Time::max();
        settle(now);
    }
}

} // namespace entangle::connection
