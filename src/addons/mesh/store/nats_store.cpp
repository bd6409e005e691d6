// Talks to NATS on two threads, so that no tick waits for it.

#include "addons/mesh/store/nats_bucket.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

namespace entangle {
namespace mesh {
namespace {

using namespace std::chrono_literals;

constexpr auto watch_wait = 50ms;
/// A running server hears of its own checkpoints, so a watch that is silent for so many waits may
/// be dead.
constexpr int max_silent_waits = 30;

class NatsStore final : public Store {
public:
    NatsStore(NatsSettings settings, NatsBucket bucket)
        : settings_{std::move(settings)}, bucket_{std::move(bucket)} {}
    ~NatsStore() override {
        with_lock([&] { is_stopping_ = true; });
        woken_.notify_all();
        server_.join();
        watcher_.join();
    }

    void submit(Prepare prepare, Done done) override {
        dones_.push_back(std::move(done));
        with_lock([&] { prepares_.push_back(std::move(prepare)); });
        woken_.notify_all();
    }

    void poll(Time /*now*/, const std::function<void(const Entry&)>& changed) override {
        std::vector<Entry> entries;
        std::vector<Reply> replies;
        with_lock([&] {
            entries.swap(entries_);
            replies.swap(replies_);
            is_current_ = is_watching_;
        });
        std::ranges::for_each(entries, changed);
        for (Reply& reply : replies) {
            const Done done = std::move(dones_.front());
            dones_.pop_front();
            done(reply);
        }
    }

    [[nodiscard]] bool is_current() const override { return is_current_; }

private:
    void with_lock(const auto& action) {
        const std::scoped_lock lock{mutex_};
        action();
    }

    /// Returns false if the store is stopping.
    bool rest(Duration span) {
        std::unique_lock lock{mutex_};
        return !woken_.wait_for(lock, span, [&] { return is_stopping_; });
    }

    /// Empty if the store is stopping.
    Prepare take_request() {
        std::unique_lock lock{mutex_};
        woken_.wait(lock, [&] { return is_stopping_ || !prepares_.empty(); });
        if (is_stopping_) {
            return {};
        }
        Prepare prepare = std::move(prepares_.front());
        prepares_.pop_front();
        return prepare;
    }

    void serve() {
        while (const Prepare prepare = take_request()) {
            if (!bucket_) {
                bucket_ = NatsBucket::open(settings_);
            }
            Reply reply = bucket_ ? bucket_->serve(prepare())
                                  : Reply{Reply::Status::unavailable, bucket_.error().message};
            if (reply.status == Reply::Status::unavailable) {
                const Result<NatsBucket> broken = std::exchange(bucket_, Error{});
            }
            with_lock([&] { replies_.push_back(std::move(reply)); });
        }
    }

    /// Returns false after an error, and true after a long silence.
    bool follow(NatsBucket& bucket) {
        for (int silent = 0; silent < max_silent_waits && rest({}); ++silent) {
            Result<NatsBucket::News> news = bucket.next(watch_wait);
            if (!news) {
                return false;
            }
            const std::scoped_lock lock{mutex_};
            is_watching_ |= news->is_caught_up;
            if (news->entry) {
                entries_.push_back(*std::move(news->entry));
                silent = 0;
            }
        }
        return true;
    }

    void watch() {
        for (Duration pause{}; rest(pause);) {
            Result<NatsBucket> bucket = NatsBucket::open(settings_);
            const bool is_sound = bucket && bucket->start_watch() && follow(*bucket);
            with_lock([&] { is_watching_ &= is_sound; });
            pause = is_sound ? 0ms : 100ms;
        }
    }

    const NatsSettings settings_;
    /// The serving thread's.
    Result<NatsBucket> bucket_;
    // The game's thread's.
    std::deque<Done> dones_;
    bool is_current_ = false;

    /// Guards the five members after `woken_`.
    std::mutex mutex_;
    std::condition_variable woken_;
    std::deque<Prepare> prepares_;
    std::vector<Reply> replies_;
    std::vector<Entry> entries_;
    bool is_watching_ = false;
    bool is_stopping_ = false;

    std::thread server_{[this] { serve(); }};
    std::thread watcher_{[this] { watch(); }};
};

} // namespace
} // namespace mesh

Result<std::unique_ptr<Coordinator>> Coordinator::connect(NatsSettings settings) {
    Result<mesh::NatsBucket> bucket = mesh::NatsBucket::open(settings);
    if (!bucket) {
        return bucket.error();
    }
    return {std::make_unique<mesh::NatsStore>(std::move(settings), *std::move(bucket))};
}

} // namespace entangle
