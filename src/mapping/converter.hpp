#pragma once

#include "mapping/field_mapping.hpp"

#include <deque>

namespace entangle::mapping {

/// Rewrites sound values as a `FieldMapping` says, and counts what is lost. It needs no C++ type on
/// either side. It keeps scratch space, so each thread needs its own.
class Converter {
public:
    explicit Converter(LossList& losses) : losses_{&losses} {}

    /// `fidelities` are those that the mapping was made for.
    void convert(const FieldMapping& mapping, Fidelities fidelities, const Value& in, Value& out);

    /// How many values have been cut to fit so far.
    [[nodiscard]] std::uint64_t misfits() const { return misfits_; }

private:
    /// A place in the value that is being read.
    struct Cursor {
        wire::BitReader bits;
        std::size_t refs = 0;

        [[nodiscard]] schema::Extent place() const { return {bits.position(), refs}; }
    };

    /// The converted entries of one map or set, and where each starts and ends.
    struct Entries {
        Value value;
        std::vector<std::pair<schema::Extent, schema::Extent>> spans;
    };

    void put(const FieldMapping& mapping, Cursor& in, Value& out);
    void put_bytes(const FieldMapping& mapping, Cursor& in, Value& out);
    void put_group(const FieldMapping& mapping, Cursor& in, Value& out);
    void put_sequence(const FieldMapping& mapping, Cursor& in, Value& out);
    void put_keyed(const FieldMapping& mapping, Cursor& in, Value& out);
    void put_variant(const FieldMapping& mapping, Cursor& in, Value& out);
    void skip(const Node& node, Cursor& in, std::size_t count = 1) const {
        in.refs += schema::skip_bits(node, in.bits, fidelities_.from, count);
    }
    void note_misfit(const FieldMapping& mapping);

    LossList* losses_;
    std::uint64_t misfits_ = 0;
    // Of the `convert` under way.
    Fidelities fidelities_;
    const Value* source_ = nullptr;
    /// Stacks, since groups and maps nest.
    std::vector<Cursor> members_;
    std::deque<Entries> entries_;
    std::size_t depth_ = 0;
    std::string bytes_;
};

} // namespace entangle::mapping
