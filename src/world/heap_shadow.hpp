#pragma once

#include "schema/node.hpp"

namespace entangle::world {

/// A copy of the memory that a run of objects own: the contents of their strings and containers.
///
/// While an object's own bytes are unchanged, its strings and vectors are where they were. So they
/// are compared in place, with no walk through the type. Only a map or set has to be walked.
class HeapShadow {
public:
    /// Up to 64 objects, of which those with a bit in `live` exist.
    struct Objects {
        const schema::Node* type = nullptr;
        const std::byte* first = nullptr;
        std::size_t size = 0;
        std::uint64_t live = 0;
    };

    /// Returns a bit for each object whose memory differs. None may have changed its own bytes,
    /// apart from those in `changed`, which are not looked at. Call `copy` before any of those is
    /// looked at again, or if `is_stale`.
    std::uint64_t take_changes(const Objects& objects, std::uint64_t changed);
    [[nodiscard]] bool is_stale() const { return is_stale_; }
    [[nodiscard]] std::size_t size() const { return bytes_.size(); }
    void copy(const Objects& objects);

private:
    struct Span {
        const std::byte* at = nullptr;
        std::uint32_t size = 0;
        std::uint8_t object = 0;
        /// Later spans hang on what this one holds.
        bool is_parent = false;
    };

    std::uint64_t walk_and_compare(const Objects& objects, std::uint64_t changed);

    /// By object, each span before those that it points to.
    std::vector<Span> spans_;
    std::vector<std::byte> bytes_;
    bool is_stale_ = false;
};

} // namespace entangle::world
