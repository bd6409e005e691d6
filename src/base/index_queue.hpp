#pragma once

#include "base/assert.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace entangle::base {

/// Small indices in the order in which they were pushed. Any of them can leave in constant time.
class IndexQueue {
public:
    void push(std::uint32_t index) {
        ENTANGLE_ASSERT(!contains(index), "an index is queued once");
        const std::uint32_t node = index + 1;
        if (node >= nodes_.size()) {
            nodes_.resize(node + std::size_t{1});
        }
        nodes_[node] = {nodes_[0].previous, 0, true};
        nodes_[nodes_[0].previous].next = node;
        nodes_[0].previous = node;
    }

    /// Does nothing if the index is not queued.
    void erase(std::uint32_t index) {
        if (contains(index)) {
            Node& node = nodes_[index + 1];
            nodes_[node.previous].next = node.next;
            nodes_[node.next].previous = node.previous;
            node.is_queued = false;
        }
    }

    [[nodiscard]] bool contains(std::uint32_t index) const {
        return index + std::size_t{1} < nodes_.size() && nodes_[index + 1].is_queued;
    }
    [[nodiscard]] std::optional<std::uint32_t> front() const {
        return !nodes_.empty() && nodes_[0].next != 0 ? std::optional{nodes_[0].next - 1}
                                                      : std::nullopt;
    }

private:
    struct Node {
        std::uint32_t previous = 0;
        std::uint32_t next = 0;
        bool is_queued = false;
    };

    /// A circle, whose ends the first node joins. Index `i` has node `i + 1`.
    std::vector<Node> nodes_;
};

} // namespace entangle::base
