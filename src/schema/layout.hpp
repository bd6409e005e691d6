#pragma once

#include "schema/catalog.hpp"
#include "wire/extrapolator.hpp"

#include <map>

namespace entangle::schema {

/// Which of an archetype's listings an entity has, as rising positions in that list.
using Selection = std::vector<std::uint32_t>;

/// The shape of an entity's state: a row of lanes and a list of parcels.
///
/// Components are ordered by audience, so that what the owner gets and what the others get are
/// each one stretch of the row.
struct Layout {
    struct Part {
        const Type* type = nullptr;
        /// The whole component is one parcel, and has no lanes.
        bool once = false;
        std::uint32_t first_lane = 0;
        std::uint32_t lane_count = 0;
        std::uint32_t first_parcel = 0;
        std::uint32_t parcel_count = 0;

        [[nodiscard]] bool predicted() const { return type->behaviour.predicted && !once; }
    };

    struct Parcel {
        const Node* node = nullptr;
        bool has_references = false;
        /// Its component waits for its references, so a hidden one must differ from null.
        bool waits = false;
    };

    /// What one kind of client gets, and where that starts in this layout.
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
    std::vector<Parcel> parcels;
    /// By component index: its place in `parts`, or `absent`.
    std::vector<std::uint32_t> part_of;
    Share for_others;
    Share for_owner;
    bool predicted = false;
    bool interpolated = false;
    bool singleton = false;

    static constexpr std::uint32_t absent = ~std::uint32_t{0};

    [[nodiscard]] const Part* find(const Type& component) const {
        const std::uint32_t place = part_of[component.index];
        return place == absent ? nullptr : &parts[place];
    }

    [[nodiscard]] const Share& share(bool owner) const { return owner ? for_owner : for_others; }

private:
    friend class Layouts;
    mutable bool kept_ = false;
};

/// Makes each layout once. It stays where it is until a `sweep` finds it unused.
class Layouts {
public:
    /// Only a sender needs a layout's shares, each of which may be another layout.
    enum class Shares : bool { without, with };

    explicit Layouts(const Catalog& catalog, Shares shares = Shares::without)
        : catalog_{&catalog}, shares_{shares} {}

    const Layout& get(const Archetype& archetype, const Selection& selection);
    [[nodiscard]] std::size_t size() const { return size_; }

    /// Components that come and go can make a great many combinations. Once enough have piled up,
    /// or a run of new ones has ended, this drops all but those that `list_used` passes to its
    /// argument, where null is ignored.
    template <typename ListUsed>
    void sweep(const ListUsed& list_used) {
        if (size_ > swept_size_ && is_due()) [[unlikely]] {
            list_used(&Layouts::keep);
            drop_unkept();
        }
    }

private:
    [[nodiscard]] bool is_due();
    static void keep(const Layout* layout);
    void drop_unkept();
    void fill(Layout& layout) const;
    Layout::Share share_without(const Layout& layout, Audience excluded);

    const Catalog* catalog_;
    Shares shares_;
    std::vector<std::map<Selection, Layout>> by_archetype_{catalog_->archetypes.size()};
    std::uint32_t size_ = 0;
    std::uint32_t swept_size_ = 0;
    /// Calls of `sweep` since the last layout was made.
    std::uint32_t quiet_calls_ = 0;
};

/// Writes which components a client gets: one bit if they are those that a spawn starts with.
void put_selection(wire::BitWriter& out, const Layout& layout, const Catalog& catalog, bool owner);
void get_selection(wire::BitReader& in, const Archetype& archetype, const Catalog& catalog,
                   bool owner, Selection& selection);

} // namespace entangle::schema
