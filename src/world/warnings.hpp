#pragma once

#include "schema/value.hpp"

#include <set>

namespace entangle::world {

/// Tells the game of its likely mistakes, each once. Repeating one allocates nothing.
class Warnings {
public:
    explicit Warnings(OnWarning listener) : listener_{std::move(listener)} {}

    /// Says what `text()` returns, unless it was said of these two things before.
    template <typename Text>
    void once(const void* subject, const void* detail, const Text& text) {
        if (listener_ && !said_.contains({subject, detail})) {
            said_.emplace(subject, detail);
            listener_(text());
        }
    }

    void once(const char* literal) {
        once(literal, nullptr, [&] { return literal; });
    }

    /// Counts a value that was clamped. `path` is the field's, in the catalog.
    void misfit(const std::string& path) {
        ++misfits_;
        once(&path, nullptr, [&] {
            return path + " does not fit its field, so the nearest value that does is sent";
        });
    }

    /// Does the same for all that the codec's last encoding clamped.
    void misfits(const schema::Codec& codec) {
        for (const schema::Node* node : codec.misfits()) {
            misfit(node->path);
        }
    }

    [[nodiscard]] std::uint64_t misfit_count() const { return misfits_; }

private:
    OnWarning listener_;
    std::set<std::pair<const void*, const void*>> said_;
    std::uint64_t misfits_ = 0;
};

} // namespace entangle::world
