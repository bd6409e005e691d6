#pragma once

#include "addons/mesh/ghosts/frames.hpp"
#include "addons/mesh/links/links.hpp"

#include <memory_resource>

namespace entangle::mesh {

/// Which other servers have a ghost of each of this one's entities, and the frames that are being
/// written for them.
class Seats {
public:
    struct Holder {
        RunId run{};
        /// The three parts of its next frame.
        wire::BitWriter records{};
        std::vector<std::uint32_t> changed{};
        wire::BitWriter deltas{};
        std::uint32_t slots = 0;
        std::vector<std::uint32_t> free_slots{};
        Time last_sent{};

        [[nodiscard]] bool has_seats() const { return slots > free_slots.size(); }
    };

    struct Seat {
        Holder* holder = nullptr;
        std::uint32_t slot = 0;
        /// The holder has yet to be sent the entity.
        bool is_new = true;
        bool wants_whole = false;
        /// It is kept at least until then.
        Time until{};
    };

    Seats(const Context& context, Links& links) : context_{context}, links_{&links} {}

    void resize(std::size_t entities);
    [[nodiscard]] bool any(server::EntityIndex index) const {
        return index < is_seated_.size() && is_seated_[index] != 0;
    }
    [[nodiscard]] std::span<Seat> of(server::EntityIndex index) { return seats_[index]; }
    void prefetch_list(server::EntityIndex index) const { base::prefetch_object(seats_[index]); }
    void prefetch_seats(server::EntityIndex index) const { base::prefetch(seats_[index].data()); }

    /// Does nothing for this run, or one that is unknown or over.
    void keep(server::EntityIndex index, RunId run, Time until);
    /// Frees those of the entity's seats that pass the test, and tells their holders with `op`.
    void free_if(server::EntityIndex index, GhostOp op, const auto& test) {
        std::erase_if(seats_[index], [&](const Seat& seat) {
            const bool is_freed = test(seat);
            if (is_freed) {
                free(seat, op);
            }
            return is_freed;
        });
        is_seated_[index] = seats_[index].empty() ? 0 : 1;
    }
    /// For a record that needs no seat.
    [[nodiscard]] wire::BitWriter& records_for(RunId run) { return holder(run).records; }
    /// For a link that has broken.
    void forget(RunId run);

    /// Sends what has been written, as frames of the present tick.
    void send();
    [[nodiscard]] const std::map<RunId, Holder>& holders() const { return holders_; }

private:
    Holder& holder(RunId run) { return holders_.try_emplace(run, Holder{run}).first->second; }
    static void free(const Seat& seat, GhostOp op);

    Context context_;
    Links* links_;
    std::map<RunId, Holder> holders_;
    std::pmr::unsynchronized_pool_resource memory_;
    // By entity.
    std::vector<std::pmr::vector<Seat>> seats_;
    std::vector<std::uint8_t> is_seated_;
    wire::BitWriter frame_;
};

} // namespace entangle::mesh
