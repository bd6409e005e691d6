#pragma once

#include "addons/mesh/store/store.hpp"

#include <deque>
#include <map>
#include <mutex>

namespace entangle::mesh {

/// What the local stores of one world share.
class LocalBucket {
public:
    Store::Reply serve(const Store::Request& request);
    /// The watched entries that are newer than the revision, oldest first.
    [[nodiscard]] std::vector<Store::Entry> watched_after(std::uint64_t revision);

private:
    std::mutex mutex_;
    std::map<std::string, Store::Entry> entries_;
    std::map<std::uint64_t, const Store::Entry*> watched_;
    std::uint64_t revision_ = 0;
};

/// The stand-in for NATS, with the faults that a test may ask for.
class LocalStore final : public Store {
public:
    struct Faults {
        /// Of a request on its way there, and again of its reply.
        Duration delay{};
        bool loses_requests = false;
        /// Of what it loses, the watch catches up afterwards.
        bool loses_replies = false;
    };

    explicit LocalStore(std::shared_ptr<LocalBucket> bucket) : bucket_{std::move(bucket)} {}

    void submit(Prepare prepare, Done done) override {
        calls_.push_back({std::move(prepare), std::move(done), now_ + faults.delay});
    }
    void poll(Time now, const std::function<void(const Entry&)>& changed) override;
    [[nodiscard]] bool is_current() const override { return is_current_; }

    /// Does what another thread would meanwhile. `poll` calls it too.
    void work(Time now);

    Faults faults;

private:
    struct Call {
        Prepare prepare;
        Done done;
        /// When it is served, and once it has a reply, when that is back.
        Time due{};
        std::optional<Reply> reply{};
    };

    std::shared_ptr<LocalBucket> bucket_;
    std::deque<Call> calls_;
    std::uint64_t seen_ = 0;
    bool is_current_ = false;
    Time now_{};
};

} // namespace entangle::mesh
