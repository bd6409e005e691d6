#include "diagnostics/traffic_accounts.hpp"

namespace entangle::diagnostics {
namespace {

constexpr std::array<std::string_view, overhead::count> overhead_names{
    "handshake",    "packet headers",   "acknowledgements",  "frame headers",
    "addressing",   "record kinds",     "spawn identity",    "owners and components",
    "change flags", "fragment headers", "earlier transfers", "padding"};

} // namespace

TrafficAccounts::TrafficAccounts(const schema::Catalog& catalog)
    : catalog_{&catalog}, components_(catalog.sent_archetypes * catalog.components.size()) {
    std::size_t next = overhead::count + catalog.messages.size();
    for (std::size_t index = 0; index < catalog.sent_archetypes; ++index) {
        for (const schema::Listing& listing : catalog.archetypes[index].listings) {
            const schema::Type& type = catalog.components[listing.component];
            components_[index * catalog.components.size() + type.index] =
                static_cast<Account>(next);
            next += 1 + type.leaves.size() + type.parcels.size();
        }
    }
    bits_.resize(next);
}

void TrafficAccounts::list(Traffic& traffic) const {
    const auto add = [&](std::vector<Traffic::Item>& items, std::string_view name,
                         Account account) {
        if (bits_[account] > 0) {
            items.push_back({std::string{name}, bits_[account]});
        }
    };
    for (Account account = 0; account < overhead::count; ++account) {
        add(traffic.overheads, overhead_names[account], account);
    }
    for (const schema::Type& type : catalog_->messages) {
        add(traffic.messages, type.name, message(type.index));
    }
    for (const schema::Archetype& archetype :
         std::span{catalog_->archetypes}.first(catalog_->sent_archetypes)) {
        for (const schema::Listing& listing : archetype.listings) {
            list_fields(archetype, catalog_->components[listing.component], traffic);
        }
    }
}

void TrafficAccounts::list_fields(const schema::Archetype& archetype, const schema::Type& type,
                                  Traffic& traffic) const {
    Account account = component(archetype, type);
    const auto add = [&](const std::string& path) {
        if (const std::uint64_t bits = bits_[account++]; bits > 0) {
            traffic.fields.push_back(
                {archetype.name, type.name, std::string{type.field_name(path)}, bits});
        }
    };
    add(type.name);
    for (const schema::Leaf& leaf : type.leaves) {
        add(leaf.path);
    }
    for (const schema::Node& parcel : type.parcels) {
        add(parcel.path);
    }
}

} // namespace entangle::diagnostics
