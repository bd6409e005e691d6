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

    /// Returns a bit for each object whose memory differs, and updates the copy. None may have
    /// changed its own bytes, apart from those in `changed`, which are copied anew, and those that
    /// are `passed` over, which must be in `changed` before they are looked at again.
    std::uint64_t take_changes(const Objects& objects, std::uint64_t changed, std::uint64_t passed);
    [[nodiscard]] std::size_t size() const { return bytes_.size() - dead_bytes_; }

private:
    struct Span {
        const std::byte* at = nullptr;
        std::uint32_t size = 0;
        std::uint8_t object = 0;
        /// Later spans hang on what this one holds.
        bool is_parent = false;
        /// The object has been copied anew, further on.
        bool is_dead = false;
    };

    /// Each returns what differs. Whatever must be copied anew is added to `stale`.
    std::uint64_t compare_in_place(std::uint64_t unsafe, std::uint64_t& stale);
    std::uint64_t walk_and_compare(const Objects& objects, std::uint64_t unsafe,
                                   std::uint64_t& stale) const;
    void copy(const Objects& objects, std::uint64_t stale);

    /// An object's spans stand together, each before those that it points to.
    std::vector<Span> spans_;
    std::vector<std::byte> bytes_;
    std::size_t dead_bytes_ = 0;
};

} // namespace entangle::world
