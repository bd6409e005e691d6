#pragma once

#include "protocol/parcels/edits.hpp"
#include "server/history/alignment.hpp"

namespace entangle::server {

using protocol::Replacement;

/// What turns one value into another: rising replacements of its bits, and of its references.
struct Difference {
    std::vector<Replacement> bits;
    std::vector<Replacement> refs;
};

/// Finds a small difference between two sound values of one node.
class ValueDiffer {
public:
    /// The result lasts until the next call.
    Difference& compare(const schema::Node& node, const schema::Value& before,
                        const schema::Value& after);

private:
    /// Where a part of the value is, or ends, before the change and after it.
    struct Spot {
        schema::Extent before;
        schema::Extent after;
    };

    /// Where the elements of one sequence start, and where the last ends.
    struct Elements {
        std::size_t size = 0;
        /// For elements of a fixed size. Otherwise they are listed in `starts_`, from `listed` on.
        schema::Extent first;
        std::optional<schema::Extent> each;
        std::size_t listed = 0;
    };

    /// Each returns the end of what it has compared.
    Spot compare(const schema::Node& node, Spot start);
    Spot compare_sequences(const schema::Node& node, Spot start);
    Elements list(const schema::Node& node, const schema::Value& value, schema::Extent start);
    [[nodiscard]] schema::Extent start_of(const Elements& elements, std::size_t index) const;
    [[nodiscard]] std::size_t count_equal(const Elements& before, const Elements& after,
                                          Places from) const;
    /// Adds replacements for all between the two spots, less what is equal at either end.
    void replace(Spot start, Spot end);

    const schema::Value* before_ = nullptr;
    const schema::Value* after_ = nullptr;
    Difference difference_;
    /// Stacks, since sequences nest.
    std::vector<schema::Extent> starts_;
    std::vector<EqualRun> runs_;
};

} // namespace entangle::server
