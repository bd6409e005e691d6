#pragma once

#include "world/entity_table.hpp"
#include "world/event_log.hpp"

#include <entangle/step.hpp>

#include <atomic>
#include <mutex>
#include <thread>

namespace entangle::world {

/// Queues spawns and despawns, and commits them at the barriers around each step. The server and
/// the client each derive from it for what only that side does.
class Lifecycle {
public:
    /// A group of spawns that happens whole or not at all. Without a successful `commit`, it
    /// destroys every entity created during its life, and cancels the spawns that its thread
    /// queued.
    class Transaction {
    public:
        /// What `commit` does about an entity that a listener has destroyed by then.
        enum class IfDestroyed : std::uint8_t { fail, skip };

        explicit Transaction(Lifecycle& lifecycle);
        Transaction(const Transaction&) = delete;
        Transaction& operator=(const Transaction&) = delete;
        ~Transaction();

        /// Fails if the registry is full.
        Result<entt::entity> create(const SpawnSpec& spec);
        /// Runs the recipes of all that `create` made, and activates them.
        Result<> commit(IfDestroyed if_destroyed);

    private:
        void created(entt::entity entity) { created_.push_back(entity); }

        Lifecycle* lifecycle_;
        std::size_t queued_;
        std::vector<entt::entity> created_;
        std::vector<std::pair<entt::entity, SpawnSpec>> specs_;
        bool committed_ = false;
        bool was_busy_;
    };

    Lifecycle(const Lifecycle&) = delete;
    Lifecycle& operator=(const Lifecycle&) = delete;

    // These may be called from any thread.
    /// Finds the archetype, and checks that the initial values are within their bounds.
    Result<const schema::Archetype*> check_spawn(ArchetypeId id,
                                                 std::span<const detail::AnyValue> values) const;
    /// A reference for a new entity of the archetype, if this side may make one.
    Result<NetRef> allocate(const schema::Archetype& archetype) {
        return archetype.local ? allocate_local() : allocate_shared(archetype);
    }
    NetRef allocate_local() { return {NetId{next_local_id_++}, Epoch::first}; }
    Result<NetRef> queue_spawn(const schema::Archetype& archetype, detail::Initialiser initial,
                               std::optional<Owner> owner = {});
    /// Queues work for the next barrier. A despawn of `ref` cancels it.
    void queue(std::function<Result<>()> work, NetRef ref = {});
    /// The ids of the queued spawns, sorted.
    [[nodiscard]] std::vector<NetId> promised_ids();
    void queue_despawn(entt::entity entity);
    void queue_despawn(NetRef ref);

    /// The live entities that the next step will end.
    [[nodiscard]] entt::sparse_set queued_despawns();

    /// Spawns at once. `initial` gets the new entity before its recipes do.
    template <typename Initial>
    Result<entt::entity> spawn(const SpawnSpec& spec, const Initial& initial) {
        Transaction transaction{*this};
        Result<entt::entity> created = transaction.create(spec);
        if (!created) {
            return created;
        }
        const entt::handle entity{entities_->registry(), *created};
        if (entity) {
            initial(entity);
        }
        if (Result<> committed = transaction.commit(Transaction::IfDestroyed::fail); !committed) {
            return committed.error();
        }
        if (!entity) {
            return destroyed_error(*spec.archetype);
        }
        return created;
    }

    /// Returns whether a spawn succeeded. A failure has no caller to go to, so it becomes an event.
    template <typename T>
    bool succeeded(const Result<T>& outcome) {
        if (!outcome) {
            events_->add_error(Event::Kind::spawn_failed, ClientId::none, outcome.error());
        }
        return static_cast<bool>(outcome);
    }

    /// The barrier before a step: commits spawns, and tags the queued despawns `Despawning`.
    void begin_step(Tick tick);
    /// Runs the game's systems, in a step or a replay.
    void run(const detail::Systems& systems, Step& step);
    /// The barrier after a step: destroys what `begin_step` tagged, and commits spawns.
    void end_step();
    /// Commits the queued spawns, unless a step or a barrier is under way.
    void commit();
    [[nodiscard]] bool busy() const { return busy_; }

protected:
    Lifecycle(EntityTable& entities, EventLog& events) : entities_{&entities}, events_{&events} {}
    ~Lifecycle() = default;

    /// A reference that other machines will know. Any thread may call this.
    virtual Result<NetRef> allocate_shared(const schema::Archetype& archetype) = 0;
    virtual void commit_spawns();
    /// Starts a queued despawn. Returns whether the end of the step is to destroy the entity.
    virtual bool begin_despawn(entt::entity entity);
    /// Destroys those of the entities that still exist, and empties the list.
    void destroy_all(std::vector<entt::entity>& entities);

    EntityTable* entities_;
    EventLog* events_;

private:
    struct Request {
        std::function<Result<>()> work;
        NetRef ref;
        std::thread::id thread;
    };

    static Error destroyed_error(const schema::Archetype& archetype);
    void retire_queued();
    void drop_dead_despawns();

    /// Inside a step, a commit or a spawn.
    bool busy_ = false;

    std::vector<entt::entity> retired_;

    std::vector<Request> running_;

    std::atomic<std::uint64_t> next_local_id_ = first_local_id;

    /// Guards the three queues.
    std::mutex mutex_;
    std::vector<Request> requests_;
    /// The places of the first `indexed_` requests, made only when a despawn looks for one.
    entt::dense_map<NetId, std::size_t> places_;
    std::size_t indexed_ = 0;
    std::vector<entt::entity> despawns_;
    /// Despawns by reference, kept as such since only the updating thread may resolve one.
    std::vector<NetRef> despawn_refs_;
    entt::scoped_connection on_sweep_ =
        entities_->references().on_sweep().connect<&Lifecycle::drop_dead_despawns>(*this);
};

} // namespace entangle::world
