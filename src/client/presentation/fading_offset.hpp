#pragma once

#include "schema/blend.hpp"

namespace entangle::client {

/// A difference between the value shown and the true one, which fades. It hides a correction.
class FadingOffset {
public:
    /// Makes the offset whatever turns `actual` into `shown`.
    void set(const schema::Type& type, const std::byte* shown, const std::byte* actual);
    void clear() { strength_ = 0; }
    [[nodiscard]] bool is_clear() const { return strength_ == 0; }
    [[nodiscard]] double strength() const { return strength_; }
    /// A thousandth of the first size is dropped, so that values come to rest exactly.
    void fade(double factor) {
        strength_ = strength_ * factor > 1.0 / 1024 ? strength_ * factor : 0;
    }
    /// Takes away this share of the first size, so that the value shown moves at an even speed.
    void wear(double share) { strength_ = std::max(strength_ - share, 0.0); }
    void apply(const schema::Type& type, std::byte* object) const;

private:
    /// For a rotation, the turn to apply; for a number, the difference, in `w`.
    std::vector<glm::dquat> by_leaf_;
    /// The fraction of the offset that is left.
    double strength_ = 0;
};

} // namespace entangle::client
