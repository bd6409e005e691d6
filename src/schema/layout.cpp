#include "schema/layout.hpp"

namespace entangle::schema {
namespace {

/// So few are not worth dropping and making again.
constexpr std::uint32_t few_layouts = 16;
constexpr std::uint32_t sweep_slack = 64;
constexpr std::uint32_t quiet_run = 128;

bool is_usual(const Listing& listing, const Catalog& catalog, bool owner) {
    return !listing.optional && catalog.components[listing.component].is_sent_to(owner);
}

void add_part(Layout& layout, const Type& type, bool once) {
    Layout::Part part{.type = &type,
                      .once = once,
                      .first_lane = static_cast<std::uint32_t>(layout.lanes.size()),
                      .first_parcel = static_cast<std::uint32_t>(layout.parcels.size())};
    for (const wire::LaneFormat format :
         std::span{type.lanes}.first(once ? 0 : type.lanes.size())) {
        layout.lanes.push_back(format);
        layout.row_format.add(format);
    }
    const bool has_fields = !type.lanes.empty() || !type.parcels.empty();
    for (const Node& node : once&& has_fields ? std::span{&type.root, 1} : type.parcels) {
        layout.parcels.push_back({&node, node.has_references(), type.behaviour.waits});
    }
    part.lane_count = static_cast<std::uint32_t>(layout.lanes.size()) - part.first_lane;
    part.parcel_count = static_cast<std::uint32_t>(layout.parcels.size()) - part.first_parcel;
    layout.part_of[type.index] = static_cast<std::uint32_t>(layout.parts.size());
    layout.parts.push_back(part);
    layout.predicted |= part.predicted();
    layout.interpolated |= type.behaviour.interpolated;
    layout.singleton |= type.behaviour.singleton;
}

} // namespace

const Layout& Layouts::get(const Archetype& archetype, const Selection& selection) {
    const auto [place, is_new] = by_archetype_[archetype.index].try_emplace(selection);
    Layout& layout = place->second;
    if (is_new) {
        layout.archetype = &archetype;
        ++size_;
        quiet_calls_ = 0;
        layout.selection = selection;
        fill(layout);
        if (shares_ == Shares::with) {
            layout.for_others = share_without(layout, Audience::owner);
            layout.for_owner = share_without(layout, Audience::others);
        }
    }
    return layout;
}

bool Layouts::is_due() {
    return size_ >= 2 * swept_size_ + sweep_slack ||
           (size_ > few_layouts && ++quiet_calls_ >= quiet_run);
}

void Layouts::keep(const Layout* layout) {
    if (layout != nullptr && !std::exchange(layout->kept_, true)) {
        keep(layout->for_others.layout);
        keep(layout->for_owner.layout);
    }
}

void Layouts::drop_unkept() {
    for (auto& layouts : by_archetype_) {
        size_ -= static_cast<std::uint32_t>(std::erase_if(
            layouts, [](const auto& entry) { return !std::exchange(entry.second.kept_, false); }));
    }
    swept_size_ = size_;
}

void Layouts::fill(Layout& layout) const {
    layout.part_of.assign(catalog_->components.size(), Layout::absent);
    layout.parts.reserve(layout.selection.size());
    for (const Audience audience : {Audience::others, Audience::everyone, Audience::owner}) {
        for (const std::uint32_t position : layout.selection) {
            const Listing& listing = layout.archetype->listings[position];
            const Type& type = catalog_->components[listing.component];
            if (type.behaviour.audience == audience) {
                add_part(layout, type, listing.once);
            }
        }
    }
    layout.lanes.shrink_to_fit();
    layout.parcels.shrink_to_fit();
}

Layout::Share Layouts::share_without(const Layout& layout, Audience excluded) {
    if (catalog_->reveals_all) {
        return {&layout};
    }
    Selection kept = layout.selection;
    std::erase_if(kept, [&](std::uint32_t position) {
        const std::uint32_t component = layout.archetype->listings[position].component;
        return catalog_->components[component].behaviour.audience == excluded;
    });
    const Layout& shared = get(*layout.archetype, kept);
    if (excluded == Audience::owner) {
        return {&shared};
    }
    return {&shared, static_cast<std::uint32_t>(layout.lanes.size() - shared.lanes.size()),
            static_cast<std::uint32_t>(layout.parcels.size() - shared.parcels.size())};
}

// The wire lists the positions at which the selection differs from the usual one.

void put_selection(wire::BitWriter& out, const Layout& layout, const Catalog& catalog, bool owner) {
    std::size_t next = 0;
    const std::vector<Listing>& listings = layout.archetype->listings;
    for (std::size_t position = 0; position < listings.size(); ++position) {
        const bool present = layout.part_of[listings[position].component] != Layout::absent;
        if (present != is_usual(listings[position], catalog, owner)) {
            wire::put_count(out, position - next + 1);
            next = position + 1;
        }
    }
    wire::put_count(out, 0);
}

void get_selection(wire::BitReader& in, const Archetype& archetype, const Catalog& catalog,
                   bool owner, Selection& selection) {
    selection.clear();
    const auto count = static_cast<std::uint32_t>(archetype.listings.size());
    std::uint32_t until_exception = wire::get_count(in, count);
    for (std::uint32_t position = 0; position < count; ++position) {
        const bool exception = until_exception == 1;
        until_exception -= until_exception > 0 ? 1 : 0;
        if (exception) {
            until_exception = wire::get_count(in, count - position - 1);
        }
        if (exception != is_usual(archetype.listings[position], catalog, owner)) {
            selection.push_back(position);
        }
    }
}

} // namespace entangle::schema
