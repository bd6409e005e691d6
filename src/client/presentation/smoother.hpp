#pragma once

#include "client/presentation/fading_offset.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Hides the jumps in one drawn component, by offsets that fade.
class Smoother {
public:
    /// Keeps `actual` drawn as `shown`, both without any handover. The offset is to last at least
    /// `seconds`, for the sake of a speed limit.
    void correct(const schema::Type& type, const std::byte* shown, const std::byte* actual,
                 double seconds = 0) {
        correction_.set(type, shown, actual);
        correction_seconds_ = seconds;
    }
    void drop_correction() { correction_.clear(); }
    void add_correction(const schema::Type& type, std::byte* object) const {
        correction_.apply(type, object);
    }

    /// Keeps `actual` drawn as `shown`, and closes the gap at an even speed. Two timelines are too
    /// far apart for a correction's quick start, which would draw a moving entity going backward.
    void hand_over(const schema::Type& type, const std::byte* shown, const std::byte* actual,
                   double seconds) {
        handover_seconds_ = seconds;
        correction_.clear();
        handover_.set(type, shown, actual);
    }

    /// Fades the offsets by one frame, and adds what is left of them to the object. They share the
    /// speed limit, the correction first, but neither goes below a tenth of its usual pace.
    void draw(const schema::Type& type, const FrameTiming& frame, std::byte* object) {
        double fade = frame.fade;
        const double seconds_left = correction_.strength() * correction_seconds_;
        if (seconds_left > 0) {
            fade = std::max(fade, std::min(1 - frame.seconds / seconds_left, std::pow(fade, 0.1)));
        }
        correction_.fade(fade);
        correction_.apply(type, object);
        const double spare = frame.seconds - seconds_left * (1 - fade);
        handover_.wear(handover_seconds_ > 0 ? std::clamp(spare / handover_seconds_,
                                                          frame.handover / 10, frame.handover)
                                             : frame.handover);
        handover_.apply(type, object);
    }

    void clear() {
        correction_.clear();
        handover_.clear();
    }
    [[nodiscard]] bool is_clear() const { return correction_.is_clear() && handover_.is_clear(); }

private:
    FadingOffset correction_;
    FadingOffset handover_;
    double correction_seconds_ = 0;
    double handover_seconds_ = 0;
};

} // namespace entangle::client
