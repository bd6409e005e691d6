#pragma once

#include "schema/catalog.hpp"
#include "wire/extrapolator.hpp"

#include <map>

namespace entangle::schema {

/// Which of an archetype's components an entity has, as ascending indices into its `listings`.
using Selection = std::vector<std::uint32_t>;

/// The shape of an entity's state: a row of lanes and a list of parcels.
///
/// Components are ordered by audience, so the owner's share and the other clients' share are each
/// one unbroken stretch of the row.
struct Layout {
    /// Where one component is among the lanes and the parcels.
    struct Part {
        const Type* type = nullptr;
        /// The component is sent only once, so all of it is one parcel and it has no lanes.
        bool once = false;
        /// The layout has both a component and its refinement, and this is either.
        bool refined = false;
        std::uint32_t first_lane = 0;
        std::uint32_t lane_count = 0;
        std::uint32_t first_parcel = 0;
        std::uint32_t parcel_count = 0;

        [[nodiscard]] bool predicted() const { return type->behaviour.predicted && !once; }
    };

    /// How one parcel is encoded.
    struct ParcelFormat {
        const Node* node = nullptr;
        bool has_references = false;
        /// The component waits for its references, so a hidden reference must differ from null.
        bool waits = false;
        /// The client keeps the value that it first got, so it cannot be sent edits.
        bool once = false;
    };

    /// The layout that the owner, or any other client, is sent, and where it starts in this layout.
    struct Share {
        const Layout* layout = nullptr;
        std::uint32_t first_lane = 0;
        std::uint32_t first_parcel = 0;
    };

    const Archetype* archetype = nullptr;
    Selection selection;
    std::vector<Part> parts;
    std::vector<wire::LaneFormat> lanes;
    wire::RowFormat row_format;
    std::vector<ParcelFormat> parcels;
    /// Each component's place in `parts`, or `absent`, by component index.
    std::vector<std::uint32_t> part_of;
    Share for_others;
    Share for_owner;
    /// Whether any part is predicted, interpolated or a singleton.
    bool predicted = false;
    bool interpolated = false;
    bool singleton = false;

    static constexpr std::uint32_t absent = ~std::uint32_t{0};

    [[nodiscard]] const Part* find(const Type& component) const {
        const std::uint32_t place = part_of[component.index];
        return place == absent ? nullptr : &parts[place];
    }

    /// The part of the component's refinement, or null if the layout has none.
    [[nodiscard]] const Part* refinement_of(const Part& part) const {
        const std::optional<std::uint32_t> fine = part.type->refinement;
        return fine && part.refined ? &parts[part_of[*fine]] : nullptr;
    }
    /// The part of the game's own component, for a part that may be a refinement.
    [[nodiscard]] const Part& base_of(const Part& part) const {
        const std::optional<std::uint32_t> base = part.type->refines;
        return base && part.refined ? parts[part_of[*base]] : part;
    }

    [[nodiscard]] const Share& share(bool owner) const { return owner ? for_owner : for_others; }

private:
    friend class Layouts;
    /// The mark of a sweep, false at other times.
    mutable bool kept_ = false;
};

/// Makes each layout once. A layout keeps its address until a `sweep` finds it unused.
class Layouts {
public:
    /// What each layout's `for_others` and `for_owner` hold: all of the layout, or only the
    /// components that are meant for that audience.
    enum class Shares : bool { whole, by_audience };

    explicit Layouts(const Catalog& catalog, Shares shares = Shares::whole)
        : catalog_{&catalog}, shares_{shares} {}

    const Layout& get(const Archetype& archetype, const Selection& selection);
    [[nodiscard]] std::size_t size() const { return size_; }
    /// Roughly the memory that the layouts take.
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    /// Asserts that no sweep has dropped any of the layouts, null aside, that are still `held`.
    void validate(std::vector<const Layout*> held) const;

    /// Components that come and go can make a great many layouts. When enough have piled up, or new
    /// ones have stopped coming, or `at_once`, this calls `list_used(keep)` and drops every layout
    /// that was not passed to `keep`. Passing null is harmless.
    template <typename ListUsed>
    void sweep(const ListUsed& list_used, bool at_once = false) {
        if (at_once || (size_ > swept_size_ && is_due())) [[unlikely]] {
            list_used(&Layouts::keep);
            drop_unkept();
        }
    }

private:
    [[nodiscard]] bool is_due();
    static void keep(const Layout* layout);
    void drop_unkept();
    Layout::Share share_without(const Layout& layout, Audience excluded);

    const Catalog* catalog_;
    Shares shares_;
    std::vector<std::map<Selection, Layout>> by_archetype_{catalog_->archetypes.size()};
    std::size_t bytes_ = 0;
    std::uint32_t size_ = 0;
    std::uint32_t swept_size_ = 0;
    /// Calls of `sweep` since the last layout was made.
    std::uint32_t quiet_calls_ = 0;
};

/// Writes which components a client gets. The usual selection, with every component that is not
/// optional, takes one bit.
void put_selection(wire::BitWriter& out, const Layout& layout, const Catalog& catalog, bool owner);
void get_selection(wire::BitReader& in, const Archetype& archetype, const Catalog& catalog,
                   bool owner, Selection& selection);

} // namespace entangle::schema
