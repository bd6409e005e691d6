#pragma once

#include "prediction/blend.hpp"
#include "prediction/track.hpp"
#include "replication/mirror.hpp"

namespace entangle::prediction {

/// Keeps the `Presented` components: from the timeline for what the client watches, and from the
/// last two ticks for what it predicts.
class Presenter {
public:
    /// The moment being shown.
    struct Moment {
        /// The tick on the timeline, and how far past its newest state an entity may be carried.
        double view = 0;
        double reach = 0;
        /// The newest tick at which an entity that was not sent cannot have been moving.
        double heard = 0;
        /// How far prediction is from its previous tick to its latest.
        double share = 1;
        /// What is left of a correction since the last frame.
        double fade = 1;
    };

    explicit Presenter(world::Lifecycle& lifecycle);
    Presenter(const Presenter&) = delete;
    Presenter& operator=(const Presenter&) = delete;
    ~Presenter();

    /// Shows the entity's interpolated components that are in this layout, and no others.
    void follow(entt::entity entity, const schema::Layout& layout, bool predicted, bool jumped);
    /// `rested` is the last tick at which an entity that was at rest is known to have still been.
    void add_state(const replication::Mirror& mirror, double tick, double rested,
                   const wire::Lane* lanes);
    /// The entity stays as it was last sent.
    void halt(entt::entity entity);
    /// Has the entity dismissed when the view reaches `tick`. Returns false if it is not on the
    /// timeline.
    bool end_at(entt::entity entity, double tick, Event::Kind event);
    void end_until(double view);

    // What prediction does to its entities.
    void before_step();
    void teleported(entt::entity entity);
    void before_correction();
    void after_correction();
    void end_update();

    void present(const Moment& moment);

private:
    struct Channel {
        const schema::Type* type = nullptr;
        entt::sparse_set* presented = nullptr;
        Track track;
        /// For prediction: the value a tick ago, and what was shown before a correction.
        world::Objects memory;
        Offset offset;
        bool predicted = false;
        bool correcting = false;
        /// Its source has changed, so the next frame starts from what the last one showed.
        bool rebase = false;
    };

    struct Shown {
        std::vector<Channel> channels;
        bool predicted = false;
        bool halted = false;
        /// It jumped, so a correction is not smoothed.
        bool snaps = false;
    };

    struct Ending {
        double tick = 0;
        entt::entity entity = entt::null;
        Event::Kind event{};
    };

    template <typename Visit>
    void each_predicted(const Visit& visit);
    void set_predicted(entt::entity entity, Channel& channel, bool predicted);
    /// Writes the channel's true value at the moment. Returns false if it is not to be seen.
    bool evaluate(entt::entity entity, const Shown& shown, Channel& channel, std::byte* out);
    void present(entt::entity entity, const Shown& shown, Channel& channel);
    void forget(entt::entity entity);

    world::Lifecycle* lifecycle_;
    entt::dense_map<entt::entity, Shown> shown_;
    entt::sparse_set predicted_;
    std::vector<Ending> endings_;
    Moment moment_{.view = -std::numeric_limits<double>::infinity()};
    /// By component index, two each.
    std::vector<world::Objects> scratch_;
    std::vector<wire::Lane> lanes_;
};

} // namespace entangle::prediction
