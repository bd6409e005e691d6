#pragma once

#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Writes a server's checkpoints, one at a time. Each renews its lease.
class Checkpointer {
public:
    Checkpointer(const Context& context, Store& store, const Signer& signer)
        : context_{context}, store_{&store}, signer_{signer} {}

    [[nodiscard]] bool is_due() const { return !pending_ && context_.now >= next_; }
    [[nodiscard]] bool is_overdue() const {
        return context_.now >= next_ + context_.settings.checkpoint_interval;
    }
    void hurry() { next_ = std::min(next_, context_.now); }
    /// `world` becomes the checkpoint's archive, on the store's thread. `then` is called once
    /// nothing can undo the checkpoint.
    void write(Head head, Checkpoint checkpoint, Save world, std::function<void()> then);
    /// Repeats a write whose outcome is not known.
    void update();

    /// Until then no other server takes this one's place. It counts from when the last checkpoint
    /// was made, which is before any other server can have heard of it.
    [[nodiscard]] Time lease_end() const { return lease_end_; }
    /// Whether another server has written to this one's head.
    [[nodiscard]] bool is_fenced() const { return is_fenced_; }
    /// Empty unless the last write failed.
    [[nodiscard]] const std::string& trouble() const { return trouble_; }
    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

private:
    /// The store's thread has it from a `submit` until its reply.
    struct Draft {
        const Store::Request& request();

        Signer signer;
        Head head;
        Checkpoint checkpoint;
        std::optional<Save> world;
        std::uint64_t expected = 0;
        Store::Request made{};
        std::vector<Loss> losses{};
    };

    void take(const Store::Reply& reply);

    Context context_;
    Store* store_;
    Signer signer_;
    std::shared_ptr<Draft> pending_;
    std::function<void()> then_;
    Time made_{};
    /// Set while the pending checkpoint is not with the store.
    std::optional<Time> submit_at_;
    Time next_{};
    Time lease_end_{};
    std::uint64_t revision_ = 0;
    std::uint32_t most_chunks_ = 0;
    bool is_fenced_ = false;
    std::string trouble_;
    std::uint64_t count_ = 0;
    std::uint64_t bytes_ = 0;
};

} // namespace entangle::mesh
