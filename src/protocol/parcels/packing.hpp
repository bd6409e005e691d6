#pragma once

// The packed form of a value's bits, in which the elements of a sequence may repeat earlier ones.
// docs/protocol.md describes it.

#include "schema/value/value_checker.hpp"

namespace entangle::protocol {

/// How many elements back a repeat can reach.
inline constexpr std::size_t packing_window = 4096;
/// A packed form is padded to at least this share of what it stands for. That bounds the memory and
/// the time that one datagram can cost.
inline constexpr std::size_t max_packing_ratio = 256;

/// Appends the packed form of a sound value's bits.
void put_packed(wire::BitWriter& out, const schema::Node& node, const wire::BitWriter& bits);

/// Reads packed forms. It keeps scratch space, so each thread needs its own.
class Unpacker {
public:
    /// Passes over a packed form and its references, or fails the reader. It makes nothing of the
    /// value, and returns its size. The bytes of a custom value are left unchecked.
    schema::Extent check(const schema::Node& node, wire::BitReader& in);
    /// Makes a value that has been checked, and found to have this size.
    void get(const schema::Node& node, wire::BitReader& in, schema::Extent size,
             schema::Value& value);

private:
    void walk_whole(const schema::Node& node, wire::BitReader& in);
    void walk(const schema::Node& node);
    void walk_entries(const schema::Node& node, std::size_t size);
    void walk_plain(const schema::Node& node);
    /// `element` is null for bytes.
    void walk_elements(const schema::Node* element, std::size_t size);
    /// Passes on the input that has been read since `start`.
    void keep(std::size_t start, std::size_t refs = 0);
    void repeat_evenly(schema::Extent each, std::size_t distance, std::size_t count);
    void repeat(schema::Extent from, schema::Extent size);

    // Of the form under way. The output is null while it is only checked.
    wire::BitReader* in_ = nullptr;
    wire::BitWriter* out_ = nullptr;
    const schema::RefSource* refs_ = nullptr;
    schema::Extent size_;
    std::size_t max_bits_ = 0;
    /// For each sequence under way, a ring of the places where its latest elements start.
    std::vector<schema::Extent> starts_;
    schema::ValueChecker checker_;
};

} // namespace entangle::protocol
