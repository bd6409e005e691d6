#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace entangle::interest {

/// Chooses the two radii that a grid is made for: the usual one, which sets the size of its cells,
/// and a small one, which sets its entities' slack. A refit touches everything, so a few odd
/// viewpoints never cause one, and neither does a change that soon passes.
class GridFit {
public:
    struct Radii {
        float usual = 100;
        float small = 100;
    };

    /// Give all radii that show the scale of the world, and then call `measure`.
    void add(float radius) { radii_.push_back(radius); }

    void measure() {
        if (!radii_.empty()) {
            wanted_ = {quantile(2), quantile(8)};
            is_growing_ = radii_.size() >= 2 * most_;
            most_ = is_growing_ ? radii_.size() : most_;
        }
        radii_.clear();
    }

    /// Call it in each update. If it returns true, the grid must be made for the new `radii`.
    bool is_due() {
        const auto is_off = [](float wanted, float fitted) {
            return wanted < fitted * 0.7F || wanted > fitted * 1.4F;
        };
        const bool misfits =
            is_off(wanted_.usual, fitted_.usual) || is_off(wanted_.small, fitted_.small);
        misfit_updates_ = misfits ? misfit_updates_ + 1 : 0;
        const bool is_due = misfits && (is_growing_ || misfit_updates_ > patience);
        is_growing_ = false;
        fitted_ = is_due ? wanted_ : fitted_;
        return is_due;
    }

    [[nodiscard]] Radii radii() const { return fitted_; }

private:
    static constexpr int patience = 64;

    float quantile(std::size_t parts) {
        const auto place = radii_.begin() + static_cast<std::ptrdiff_t>(radii_.size() / parts);
        std::ranges::nth_element(radii_, place);
        return *place;
    }

    Radii fitted_;
    Radii wanted_;
    int misfit_updates_ = 0;
    /// While the viewpoints are still doubling in number, a refit does not wait.
    std::size_t most_ = 0;
    bool is_growing_ = false;
    std::vector<float> radii_;
};

} // namespace entangle::interest
