#include "schema/layout.hpp"

namespace entangle::schema {
namespace {

/// So few layouts are not worth dropping and making again.
constexpr std::uint32_t few_layouts = 16;
/// A sweep is due when the layouts have doubled since the last, and grown by this many more.
constexpr std::uint32_t sweep_slack = 64;
/// A sweep is also due after this many calls with no new layout.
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
        layout.parcels.push_back({&node, node.has_references(), type.behaviour.waits, once});
    }
    part.lane_count = static_cast<std::uint32_t>(layout.lanes.size()) - part.first_lane;
    part.parcel_count = static_cast<std::uint32_t>(layout.parcels.size()) - part.first_parcel;
    layout.part_of[type.index] = static_cast<std::uint32_t>(layout.parts.size());
    layout.parts.push_back(part);
    layout.predicted |= part.predicted();
    layout.interpolated |= type.behaviour.interpolated;
    layout.singleton |= type.behaviour.singleton;
}

/// Lays out the selected components: first those for the other clients only, last the owner's.
void add_parts(Layout& layout, const Catalog& catalog) {
    layout.part_of.assign(catalog.components.size(), Layout::absent);
    layout.parts.reserve(layout.selection.size());
    for (const Audience audience : {Audience::others, Audience::everyone, Audience::owner}) {
        for (const std::uint32_t position : layout.selection) {
            const Listing& listing = layout.archetype->listings[position];
            const Type& type = catalog.components[listing.component];
            if (type.behaviour.audience == audience) {
                add_part(layout, type, listing.once);
            }
        }
    }
    for (Layout::Part& part : layout.parts) {
        const std::optional<std::uint32_t> other =
            part.type->refines ? part.type->refines : part.type->refinement;
        part.refined = other && layout.part_of[*other] != Layout::absent;
    }
    layout.lanes.shrink_to_fit();
    layout.parcels.shrink_to_fit();
}

std::size_t bytes_of(const Layout& layout) {
    constexpr std::size_t lane_bytes = 32;
    return layout.lanes.size() * lane_bytes + std::span{layout.parts}.size_bytes() +
           std::span{layout.parcels}.size_bytes() + std::span{layout.part_of}.size_bytes();
}

} // namespace

const Layout& Layouts::get(const Archetype& archetype, const Selection& selection) {
    const auto [place, is_new] = by_archetype_[archetype.index].try_emplace(selection);
    Layout& layout = place->second;
    if (is_new) {
        ENTANGLE_ASSERT(std::ranges::adjacent_find(selection, std::greater_equal{}) ==
                                selection.end() &&
                            (selection.empty() || selection.back() < archetype.listings.size()),
                        "a selection is ascending indices into its archetype's listings");
        layout.archetype = &archetype;
        ++size_;
        quiet_calls_ = 0;
        layout.selection = selection;
        add_parts(layout, *catalog_);
        bytes_ += bytes_of(layout);
        layout.for_others = layout.for_owner = {&layout};
        if (shares_ == Shares::by_audience) {
            layout.for_others = share_without(layout, Audience::owner);
            layout.for_owner = share_without(layout, Audience::others);
        }
    }
    return layout;
}

void Layouts::validate(std::vector<const Layout*> held) const {
    std::vector<const Layout*> live{nullptr};
    for (const auto& layouts : by_archetype_) {
        for (const auto& [selection, layout] : layouts) {
            live.push_back(&layout);
        }
    }
    std::ranges::sort(live);
    std::ranges::sort(held);
    held.erase(std::ranges::unique(held).begin(), held.end());
    ENTANGLE_ASSERT(std::ranges::includes(live, held),
                    "every holder of a layout is listed for the sweep");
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
        size_ -= static_cast<std::uint32_t>(std::erase_if(layouts, [&](const auto& entry) {
            bytes_ -= entry.second.kept_ ? 0 : bytes_of(entry.second);
            return !std::exchange(entry.second.kept_, false);
        }));
    }
    swept_size_ = size_;
}

Layout::Share Layouts::share_without(const Layout& layout, Audience excluded) {
    Selection kept = layout.selection;
    std::erase_if(kept, [&](std::uint32_t position) {
        const std::uint32_t component = layout.archetype->listings[position].component;
        return catalog_->components[component].behaviour.audience == excluded;
    });
    const Layout& shared = get(*layout.archetype, kept);
    // The other clients' share starts the row, and the owner's ends it.
    if (excluded == Audience::owner) {
        return {&shared};
    }
    return {&shared, static_cast<std::uint32_t>(layout.lanes.size() - shared.lanes.size()),
            static_cast<std::uint32_t>(layout.parcels.size() - shared.parcels.size())};
}

// The wire lists the listings at which the selection differs from the usual one, each as its
// distance from the last. A zero ends the list.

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
