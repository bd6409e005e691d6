#pragma once

#include "base/tape.hpp"
#include "schema/node.hpp"

namespace entangle::migration {

/// Copies the registered fields of an object, and all that they own, onto a tape, and back into
/// another object. It allocates nothing and converts nothing, so it is many times quicker than
/// either the object's own copy or its encoding.
class FlatCopier {
public:
    /// The node must hold no custom value.
    explicit FlatCopier(const schema::Node& node);

    /// Whether objects that lie `stride` apart are copied by copying all their bytes.
    [[nodiscard]] bool is_plain(std::size_t stride) const {
        return steps_.size() == 1 && steps_[0].node == nullptr && steps_[0].size == stride;
    }

    /// For so many objects that lie `stride` apart.
    void copy(const std::byte* objects, std::size_t count, std::size_t stride,
              base::Tape& tape) const;
    void restore(base::Tape::Reader& tape, std::byte* objects, std::size_t count,
                 std::size_t stride) const;

private:
    /// A run of plain bytes, or else one node that is not plain.
    struct Step {
        std::size_t offset = 0;
        std::size_t size = 0;
        const schema::Node* node = nullptr;
        /// For its element, its key and value, or its alternatives.
        std::vector<FlatCopier> inner{};
    };
    class Entries;

    void add(const schema::Node& node, std::size_t base);
    void add_bytes(std::size_t offset, std::size_t size);
    /// What a large world's objects own is scattered, and waiting for it would take most of a copy.
    void prefetch_owned(const std::byte* object) const;
    void copy_one(const std::byte* object, base::Tape& tape) const;
    static void copy_node(const Step& step, const std::byte* value, base::Tape& tape);
    static void restore_node(const Step& step, base::Tape::Reader& tape, std::byte* value);

    std::vector<Step> steps_;
};

} // namespace entangle::migration
