#pragma once

#include "client/replica/mirror_table.hpp"

namespace entangle::client {

/// The components that are written to the registry only after a whole packet, so that the targets
/// of their references are there.
class DeferredWrites {
public:
    explicit DeferredWrites(const MirrorTable& mirrors) : mirrors_{&mirrors} {}

    void add(MirrorIndex index, const schema::Type& type) {
        components_.emplace_back(index, &type);
    }
    /// Stands for every component that refers to the id.
    void target_came_or_went(NetId id) { targets_.push_back(id); }
    void forget_targets() { targets_.clear(); }

    /// Gives `write` each component that its mirror still has. Writing may add further targets.
    void flush(const auto& write) {
        add_referrers();
        for (const auto& [index, type] : components_) {
            const Mirror& mirror = mirrors_->all()[index];
            if (const Layout::Part* part =
                    mirror.entity != entt::null ? mirror.layout->find(*type) : nullptr) {
                write(mirror, *part);
            }
        }
        components_.clear();
    }

    [[nodiscard]] bool has_components() const { return !components_.empty(); }
    [[nodiscard]] bool is_idle() const { return targets_.empty() && components_.empty(); }

private:
    /// Turns the targets into components, and leaves each of those in the list once.
    void add_referrers();

    const MirrorTable* mirrors_;
    std::vector<NetId> targets_;
    std::vector<MirrorIndex> referrers_;
    std::vector<std::pair<MirrorIndex, const schema::Type*>> components_;
};

} // namespace entangle::client
