#pragma once

#include "world/event_log.hpp"
#include "world/population.hpp"
#include "world/probes.hpp"

#include <entangle/step.hpp>

#include <mutex>
#include <thread>

namespace entangle::world {

struct IdRange {
    NetId first{};
    NetId last{};
};

/// Queues spawns and despawns, and commits them at the barriers around each step.
class Lifecycle {
public:
    /// A group of spawns that happens whole or not at all. Unless it is committed, the entities
    /// that were created, and the spawns that this thread queued, since it began are undone.
    class Transaction {
    public:
        explicit Transaction(Lifecycle& lifecycle);
        Transaction(const Transaction&) = delete;
        Transaction& operator=(const Transaction&) = delete;
        ~Transaction();

        entt::entity create(const Birth& birth);
        /// Runs the recipes of all that `create` made, and activates them.
        Result<> commit();

    private:
        void created(entt::entity entity) { created_.push_back(entity); }

        Lifecycle* lifecycle_;
        std::size_t queued_;
        std::vector<entt::entity> created_;
        std::vector<std::pair<entt::entity, Birth>> births_;
        bool committed_ = false;
        bool was_busy_;
    };

    Lifecycle(entt::registry& registry, const Schema& schema, Side side, OnWarning on_warning,
              IdRange ids = {});
    Lifecycle(const Lifecycle&) = delete;
    Lifecycle& operator=(const Lifecycle&) = delete;
    ~Lifecycle();

    // These may be called from any thread.
    /// Finds the archetype, and checks that the initial values are within their bounds.
    Result<const schema::Archetype*> check_spawn(ArchetypeId id,
                                                 std::span<const detail::AnyValue> values) const;
    /// A reference for a new entity of the archetype, if this side may make one.
    Result<NetRef> allocate(const schema::Archetype& archetype);
    NetRef allocate_local();
    Result<NetRef> queue_spawn(const schema::Archetype& archetype, detail::Initialiser initial);
    /// Queues work for the next barrier. A despawn of `ref` cancels it.
    void queue(std::function<Result<>()> work, NetRef ref = {});
    void queue_despawn(entt::entity entity);
    void queue_despawn(NetRef ref);

    /// Spawns at once. `initial` gets the new entity before its recipes do.
    template <typename Initial>
    Result<entt::entity> spawn(const Birth& birth, const Initial& initial) {
        Transaction transaction{*this};
        const entt::entity entity = transaction.create(birth);
        initial(entt::handle{population_.registry(), entity});
        if (Result<> committed = transaction.commit(); !committed) {
            return committed.error();
        }
        return entity;
    }

    /// Raises an event for a spawn that failed with nobody there to be told.
    template <typename T>
    bool succeeded(const Result<T>& outcome) {
        if (!outcome) {
            events_.add_error(Event::Kind::spawn_failed, ClientId::none, outcome.error());
        }
        return static_cast<bool>(outcome);
    }

    /// Keeps an id that came from elsewhere from being handed out.
    void reserve(NetId id);

    /// Ends an entity on a client with an event, and destroys it once the game has had that.
    void dismiss(entt::entity entity, Event::Kind event);

    void begin_update();
    void end_update(Time now);
    void begin_step(Tick tick);
    /// Runs the game's systems, in a step or a replay.
    void run(const detail::Systems& systems, Step& step);
    void end_step();
    /// Commits the queued spawns and marks, unless a step or a barrier is under way.
    void commit();
    [[nodiscard]] bool busy() const { return busy_; }

    [[nodiscard]] Population& population() { return population_; }
    [[nodiscard]] const Population& population() const { return population_; }
    [[nodiscard]] EventLog& events() { return events_; }
    [[nodiscard]] const EventLog& events() const { return events_; }
    [[nodiscard]] Probes& probes() { return probes_; }

private:
    struct Request {
        std::function<Result<>()> work;
        NetRef ref;
        std::thread::id thread;
    };

    void marked(entt::entity entity);
    void destroy_all(std::vector<entt::entity>& entities);
    Result<> replicate_marked(entt::entity entity);
    void retire_queued();

    Population population_;
    EventLog events_{population_.directory(), population_.side() == Side::server};
    Probes probes_;
    /// Inside a step, a commit or a spawn.
    bool busy_ = false;
    std::vector<entt::entity> marks_;
    std::vector<entt::entity> retired_;
    /// Entities that were dismissed: since the last update ended, and before.
    std::vector<entt::entity> dismissed_;
    std::vector<entt::entity> announced_;
    std::vector<Request> running_;

    std::mutex mutex_;
    std::uint64_t next_id_;
    std::uint64_t last_id_;
    std::uint64_t next_local_id_ = first_local_id;
    std::vector<Request> requests_;
    std::vector<entt::entity> despawns_;
    /// Only the thread that updates may resolve them.
    std::vector<NetRef> despawn_refs_;
};

} // namespace entangle::world

namespace entangle::detail {

inline world::Lifecycle& lifecycle_of(const World& world) {
    return Access::lifecycle(world);
}

inline const schema::Catalog& catalog_of(const World& world) {
    return lifecycle_of(world).population().catalog();
}

} // namespace entangle::detail
