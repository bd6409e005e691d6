#pragma once

#include "schema/value/codec.hpp"

#include <set>

namespace entangle::world {

/// Tells the game of its likely mistakes, each once. Repeating one allocates nothing.
class Warnings {
public:
    explicit Warnings(OnWarning listener) : listener_{std::move(listener)} {}

    /// Warns with `text()`, once for each pair of addresses. They only tell warnings apart.
    template <typename Text>
    void once(const void* topic, const void* detail, const Text& text) {
        if (listener_ && !said_.contains({topic, detail})) {
            said_.emplace(topic, detail);
            listener_(text());
        }
    }

    void once(const char* literal) {
        once(literal, nullptr, [&] { return literal; });
    }

    /// For a caller that sees to it that it does not repeat itself.
    void say(std::string_view text) const {
        if (listener_) {
            listener_(text);
        }
    }

    /// Counts a value that was clamped, and warns once for its field. `path` must be the catalog's
    /// own string, since its address identifies the field.
    void misfit(const std::string& path) {
        ++misfits_;
        once(&path, nullptr, [&] {
            return path + " does not fit its field, so the nearest value that does is sent";
        });
    }

    /// Calls `misfit` for every field that the codec's last `encode` clamped.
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
