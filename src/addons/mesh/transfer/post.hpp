#pragma once

#include "addons/mesh/ghosts/ghost_table.hpp"
#include "addons/mesh/transfer/channels.hpp"
#include "addons/mesh/transfer/search.hpp"

namespace entangle::mesh {

/// Carries the game's messages to the authorities of entities, once and in order.
///
/// Letters follow their entity from server to server. Each origin has only one batch under way to
/// an entity, and waits for its receipt, so none can overtake another.
class Post {
public:
    Post(const Context& context, Links& links, Channels& channels, const GhostTable& ghosts,
         const Forwards& forwards)
        : context_{context},
          links_{&links},
          channels_{&channels},
          ghosts_{&ghosts},
          forwards_{&forwards} {}

    /// Takes what the game has sent, and passes on what is for other servers. It raises events only
    /// `before_step`, so that no checkpoint falls between an event and its effect.
    void update(bool before_step);
    // These two are called only before a step.
    void take(Letters letters) { record_.held.push_back(std::move(letters)); }
    void take(const Receipt& receipt);

    void take(RunId from, const Query& query);
    void take(RunId from, const Answer& answer) { search_.take(from, answer); }

    [[nodiscard]] const PostRecord& record() const { return record_; }
    /// Of the messages that wait here.
    [[nodiscard]] std::size_t waiting_bytes() const;
    void merge(PostRecord dead);
    /// Adds the runs whose letters are under way.
    void list_origins(std::set<RunId>& runs) const;

private:
    void collect(bool before_step);
    /// Returns whether this server is done with the letters.
    bool route(Letters& letters, bool before_step);
    /// The entity if this server steps it, and will at the next step; otherwise null.
    [[nodiscard]] entt::entity own(NetRef ref) const;
    [[nodiscard]] Standing standing_of(NetRef ref) const;
    /// The server that the entity was last heard to be on, or none.
    [[nodiscard]] RunId trail_of(NetRef ref) const;
    /// With no target they are `undelivered`.
    void raise(entt::entity target, std::span<const Buffer> messages);

    Context context_;
    Links* links_;
    Channels* channels_;
    const GhostTable* ghosts_;
    const Forwards* forwards_;
    Search search_{context_, *links_};
    PostRecord record_;
    /// As of the last `update` that had work.
    entt::sparse_set ending_;
    protocol::EncodedMessage message_;
    schema::Codec codec_;
    wire::BitWriter out_;
};

} // namespace entangle::mesh
