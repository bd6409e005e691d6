#pragma once

#include "schema/catalog.hpp"

#include <entangle/traffic.hpp>

namespace entangle::diagnostics {

/// Numbers the things that bits are spent on: overheads, then messages, then fields.
using Account = std::uint32_t;

namespace overhead {
enum : Account {
    handshake,
    packet_headers,
    acknowledgements,
    snapshot_headers,
    addressing,
    record_kinds,
    identity,
    shape,
    change_flags,
    fragment_headers,
    earlier_transfers,
    padding,
    count
};
} // namespace overhead

/// A run of bits in a packet or a transfer, and the account that it goes to.
struct BitCost {
    Account account = 0;
    std::size_t bits = 0;
};

/// The bits spent on each account.
class TrafficAccounts {
public:
    explicit TrafficAccounts(const schema::Catalog& catalog);

    [[nodiscard]] static Account message(std::uint32_t type_index) {
        return overhead::count + type_index;
    }
    /// The account of the whole component. Those of its leaves follow, then those of its parcels.
    [[nodiscard]] Account component(const schema::Archetype& archetype,
                                    const schema::Type& type) const {
        return components_[archetype.index * catalog_->components.size() + type.index];
    }

    void book(BitCost cost) { bits_[cost.account] += cost.bits; }
    /// Fills in `fields`, `messages` and `overheads`.
    void list(Traffic& traffic) const;

private:
    void list_fields(const schema::Archetype& archetype, const schema::Type& type,
                     Traffic& traffic) const;

    const schema::Catalog* catalog_;
    /// Each component's first account, by archetype and component.
    std::vector<Account> components_;
    std::vector<std::uint64_t> bits_;
};

} // namespace entangle::diagnostics
