#pragma once

#include "oracle/conditions.hpp"

namespace sim {

/// Where a client drew an entity in one frame.
struct Sighting {
    NetRef ref;
    entt::entity copy = entt::null;
    glm::vec3 place{};
    double view_tick = 0;
    /// How far the entity moved in a tick.
    float speed = 0;
    /// The client predicted the entity, without owning it.
    bool predicted = false;
};

/// Checks what one client draws of the copies that it does not predict. That is never ahead of the
/// view tick; and where the client had every snapshot, it is exactly the state at that tick.
class TimelineCheck {
public:
    explicit TimelineCheck(const ClientContext& context) : context_{context} {}

    /// Call after each of the server's sends, before the client can draw it.
    void follow_send();
    /// Call after each tick's time, with whether the server made each send that was due.
    void follow_link(bool on_schedule);
    /// Call after each of the client's frames.
    void check_frame();
    /// The copy is, or was until now, shown ahead of the view tick.
    void note_predicted(entt::entity copy);
    /// Lets go of the server's past ticks.
    void forget();

    /// What the last frame drew at a place that the server can work out.
    [[nodiscard]] std::span<const Sighting> sightings() const { return sightings_; }

private:
    struct Copy {
        /// The earliest tick that agrees with all that has been drawn so far.
        std::optional<Tick> earliest;
        std::shared_ptr<const TickState> matched;
        /// A predicted copy is blended back to the timeline by this time, and this view tick.
        Time blended_at{};
        Tick blended_tick{};
        /// When the copy last began to be predicted.
        std::optional<Time> predicted_since;
        /// The newest tick that the client had when the copy came back into view.
        Tick returned_by{};
        bool was_frozen = false;
    };

    /// The snapshots on either side of the view tick.
    struct Interval {
        const TickState& from;
        const TickState& to;
        double fraction = 0;
    };

    void note_gap();
    void follow_view();
    void check_copy(entt::entity entity, NetRef ref);
    void sight_predicted(entt::entity entity, NetRef ref, const Copy& copy);
    void check_not_early(Copy& copy, NetRef ref, bool is_frozen);
    void check_exact(entt::entity entity, NetRef ref, const Interval& interval);
    [[nodiscard]] bool agrees(const TickState& tick_state, NetRef ref) const;
    [[nodiscard]] std::string step_mismatch(const Entry& entry) const;
    [[nodiscard]] std::string blend_mismatch(const Entry& from, const Entry& to,
                                             double fraction) const;
    [[nodiscard]] std::string null_reference(const Entry& entry, Tick tick) const;
    [[nodiscard]] bool has_twin(entt::entity copy, NetRef ref) const;
    [[nodiscard]] bool may_show_last_state(NetRef ref, Tick view) const;
    [[nodiscard]] bool has_transfer() const;
    [[nodiscard]] bool is_drawn() const;
    void reject(NetRef ref, const std::string& what) const;

    ClientContext context_;
    ClientId session_{};
    std::map<entt::entity, Copy> copies_;
    std::vector<Sighting> sightings_;
    double view_ = 0;
    /// The view tick goes back when its clock jumps.
    double highest_view_ = 0;
    /// The client has had every snapshot after this tick, whole and before its view came to it.
    Tick whole_after_{};
    std::uint64_t bytes_sent_ = 0;
    Tick last_sent_{};
    std::uint64_t drawn_count_ = 0;
    std::uint64_t exact_count_ = 0;
    State drawn_;
};

} // namespace sim
