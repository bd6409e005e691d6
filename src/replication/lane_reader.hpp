#pragma once

#include "interest/interest.hpp"
#include "replication/store.hpp"

namespace entangle::replication {

/// The point that interest goes by, read from an object of the position's component.
[[nodiscard]] glm::vec3 position_in(const schema::PositionField& field, const std::byte* object);

/// Whom a change to a component concerns.
[[nodiscard]] Concern concern_of(const schema::Type& type);

/// Quantises objects of one type into the store, a batch at a time. Several readers can work side
/// by side on different entities, so each notes what only one thread may do.
class LaneReader {
public:
    struct Item {
        EntityIndex entity = none;
        const std::byte* object = nullptr;
    };

    /// For the caller to act on and empty.
    struct Findings {
        interest::Pairs pairs;
        /// Positions that the grid has yet to take.
        std::vector<Item> unplaced;
        /// Objects whose parcels have yet to be read.
        std::vector<Item> parcelled;
        /// The paths of values that had to be clamped.
        std::vector<const std::string*> misfits;
    };

    LaneReader(Store& store, interest::Interest& interest);

    /// With `skip_signalled`, entities that are tracked by signals alone are passed over.
    void begin(const schema::Type& type, bool skip_signalled);
    void add(Item item) {
        base::prefetch(&store_->state(item.entity));
        items_[count_++] = item;
        if (count_ == batch_size) {
            flush();
        }
    }
    void flush();

    [[nodiscard]] const schema::Type& type() const { return *type_; }
    [[nodiscard]] Findings& findings() { return findings_; }

private:
    static constexpr std::size_t batch_size = 64;

    void find_rows();
    void quantise();
    void take_lanes();

    Store* store_;
    interest::Interest* interest_;
    const schema::Type* type_ = nullptr;
    bool is_position_ = false;
    bool skip_signalled_ = false;
    std::size_t count_ = 0;
    std::array<Item, batch_size> items_{};
    /// For each item: its lanes in the store, and their new values.
    std::array<Lane*, batch_size> rows_{};
    std::vector<Lane> fresh_;
    Findings findings_;
};

} // namespace entangle::replication
