#pragma once

#include "schema/value/block_memo.hpp"
#include "schema/value/value.hpp"

namespace entangle::schema {

/// Turns objects into values. It keeps scratch space, so each thread needs its own.
class ValueEncoder {
public:
    explicit ValueEncoder(Fidelity fidelity = Fidelity::wire) : fidelity_{fidelity} {}

    /// Encodes the node, which lies at its offset in `object`. `ref_of` turns an entity into a
    /// `NetRef`. Returns the first node that did not fit and was clamped, or null.
    template <typename ToRef>
    const Node* encode(const Node& node, const void* object, Value& value, const ToRef& ref_of,
                       BlockMemo* memo = nullptr) {
        return encode_erased(node, object, value, std::cref(ref_of), memo);
    }

    // These tell of the last `encode`.

    /// Every node that was clamped, apart from those in blocks that the memo had.
    [[nodiscard]] std::span<const Node* const> misfits() const { return misfits_; }
    /// The first string, container or custom value that had to be cut short.
    [[nodiscard]] const Node* too_long() const { return too_long_; }
    /// Every entity that the object names, also as the key of an entry that was left out.
    [[nodiscard]] std::span<const entt::entity> named() const { return named_; }
    /// Where in the object each of the value's references is.
    [[nodiscard]] std::span<const entt::entity* const> sources() const { return sources_; }

private:
    using RefOf = std::function<NetRef(entt::entity)>;

    /// One entry of a map or set. Its key is `ref`, or else is encoded in `keys_`.
    struct Entry {
        const void* key = nullptr;
        const void* value = nullptr;
        NetRef ref;
        std::size_t first_bit = 0;
        std::size_t bits = 0;
        /// Orders the keys that are entities or numbers.
        std::uint64_t rank = 0;
    };

    const Node* encode_erased(const Node& node, const void* object, Value& value,
                              const RefOf& ref_of, BlockMemo* memo);
    void put(const Node& node, const std::byte* enclosing, wire::BitWriter& out);
    void put_scalar(const Node& node, const std::byte* object, wire::BitWriter& out);
    void put_sequence(const Node& node, const std::byte* object, wire::BitWriter& out);
    void put_keyed(const Node& node, const std::byte* object, wire::BitWriter& out);
    /// Appends the entries to `entries_` in order, without those whose keys cannot be sent.
    void list_entries(const Node& node, const std::byte* object);
    void put_custom(const Node& node, const std::byte* object, wire::BitWriter& out);
    void note_too_long(const Node& node);
    /// Writes `kept` as a length and returns it. The node is a misfit if its `size` was more.
    std::size_t put_size(const Node& node, std::size_t size, std::size_t kept,
                         wire::BitWriter& out);

    Fidelity fidelity_;
    // Of the `encode` under way.
    std::vector<NetRef>* refs_ = nullptr;
    const RefOf* ref_of_ = nullptr;
    BlockMemo* memo_ = nullptr;

    std::vector<entt::entity> named_;
    std::vector<const entt::entity*> sources_;
    std::vector<const Node*> misfits_;
    const Node* too_long_ = nullptr;
    /// Stacks, since maps nest.
    std::vector<Entry> entries_;
    wire::BitWriter keys_;
    /// What the game's serializer has written of one custom value.
    std::vector<std::byte> custom_;
};

} // namespace entangle::schema
