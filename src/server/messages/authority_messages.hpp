#pragma once

#include "protocol/messages.hpp"
#include "world/lifecycle.hpp"

namespace entangle::server {

/// The game's messages to the authorities of entities. A lone server is the authority of all.
class AuthorityMessages {
public:
    AuthorityMessages(const world::EntityTable& entities, world::Lifecycle& lifecycle,
                      world::EventLog& events, std::size_t max_bytes)
        : entities_{&entities}, lifecycle_{&lifecycle}, events_{&events}, max_bytes_{max_bytes} {}

    /// Any thread may call this.
    Result<> queue(NetRef target, detail::AnyValue message) {
        if (!target || world::is_local(target)) {
            return Error{Cause::unknown_entity, "only a replicated entity has an authority"};
        }
        if (backlog_ > max_backlog && !is_stepped_here(target)) {
            return Error{Cause::limit_exceeded,
                         "16 MiB of messages to authorities are waiting for other servers"};
        }
        const std::scoped_lock lock{mutex_};
        Addressed& added = queued_.push_recycled();
        added.target = target;
        Result<> encoded =
            added.message.encode(message, entities_->catalog(), codec_, max_bytes_,
                                 [&](entt::entity named) { return entities_->shared_ref(named); });
        if (!encoded) {
            queued_.pop_back();
        }
        return encoded;
    }

    /// In a mesh: the bytes that have been taken, and have yet to leave.
    void set_backlog(std::size_t bytes) { backlog_ = bytes; }
    [[nodiscard]] bool empty() const { return queued_.empty(); }

    /// Calls `visit(target, message)` for all that are queued, in order, and forgets them.
    void take(const auto& visit) {
        for (; !queued_.empty(); queued_.pop()) {
            visit(queued_.front().target, queued_.front().message);
        }
    }

    /// For a lone server, before each step.
    void deliver_here() {
        if (queued_.empty()) [[likely]] {
            return;
        }
        const entt::sparse_set ending = lifecycle_->queued_despawns();
        take([&](NetRef ref, protocol::EncodedMessage& message) {
            const entt::entity target = entities_->directory().resolve(ref);
            const bool is_alive = target != entt::null && !ending.contains(target);
            events_->add_message_for(is_alive ? target : entt::null, *message.type, message.value);
        });
    }

private:
    static constexpr std::size_t max_backlog = std::size_t{16} << 20U;

    [[nodiscard]] bool is_stepped_here(NetRef ref) const {
        const entt::entity entity = entities_->directory().resolve(ref);
        return entity != entt::null && !std::as_const(entities_->registry()).all_of<Ghost>(entity);
    }

    struct Addressed {
        NetRef target;
        protocol::EncodedMessage message;
    };

    const world::EntityTable* entities_;
    world::Lifecycle* lifecycle_;
    world::EventLog* events_;
    std::size_t max_bytes_;
    std::size_t backlog_ = 0;
    std::mutex mutex_;
    base::Ring<Addressed> queued_;
    schema::Codec codec_;
};

} // namespace entangle::server
