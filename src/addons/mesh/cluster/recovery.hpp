#pragma once

#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Takes the place of dead servers, one at a time: seizes the head, which fences its run out; reads
/// and merges the checkpoint; and erases the head once this server's own checkpoint has it all.
class Recovery {
public:
    /// Makes a dead run's checkpoint part of this server. On an error nothing has changed.
    using Merge = std::function<Result<>(const Head&, Checkpoint&)>;

    Recovery(const Context& context, Store& store, const Signer& signer, Merge merge)
        : context_{context}, store_{&store}, signer_{&signer}, merge_{std::move(merge)} {}

    /// A run's silence counts only while this server `is_healthy`, since NATS may be to blame.
    void update(bool is_healthy);
    /// Forgets the dead runs that nobody has named for a minute. `in_use` are those that this
    /// server names.
    void forget_unused(const std::set<RunId>& in_use);

    [[nodiscard]] bool is_busy() const { return is_waiting_; }
    [[nodiscard]] std::uint64_t count() const { return count_; }

private:
    [[nodiscard]] bool may_seize(const Roster::Member& member) const;
    [[nodiscard]] bool may_erase(RunId run) const;
    /// So that the server with the least load tries first.
    [[nodiscard]] Duration turn() const;
    void load(const Head& head);
    Result<> merge(const Head& head, const std::vector<Buffer>& chunks);
    void erase(const Roster::Member& member);
    void submit(Store::Request request, std::function<void(Store::Reply&)> then = {});

    Context context_;
    Store* store_;
    const Signer* signer_;
    Merge merge_;
    Time healthy_since_{};
    bool is_waiting_ = false;
    Time next_try_{};
    /// By absorbed run.
    std::map<RunId, Time> last_named_;
    std::set<RunId> warned_;
    std::uint64_t count_ = 0;
};

} // namespace entangle::mesh
