#include "addons/inspector/request_queue.hpp"

namespace entangle::inspector {
namespace {

using namespace std::chrono_literals;

/// The least time between the starts of two jobs, however fast requests come.
constexpr Duration start_interval = 50ms;
/// A game that has not updated for this long is taken to be paused.
constexpr Duration pause_timeout = 2s;
constexpr Duration wait_step = 50ms;

} // namespace

bool RequestQueue::submit(Work work) {
    const auto job = std::make_shared<Job>(Job{std::move(work)});
    const std::future<void> done = job->done.get_future();
    {
        const std::scoped_lock lock{mutex_};
        queue_.push_back(job);
        has_jobs_ = true;
    }
    std::uint64_t updates = updates_;
    for (Duration idle{}; idle < pause_timeout && !closed_;) {
        if (done.wait_for(wait_step) == std::future_status::ready) {
            return true;
        }
        const std::uint64_t before = std::exchange(updates, updates_);
        idle = updates == before ? idle + wait_step : Duration{};
    }
    const std::scoped_lock lock{mutex_};
    std::erase(queue_, job);
    return false;
}

void RequestQueue::serve(Time now) {
    ++updates_;
    if (!current_ && has_jobs_ && now >= next_start_) {
        if (const std::unique_lock lock{mutex_, std::try_to_lock}; lock) {
            if (!queue_.empty()) {
                current_ = std::move(queue_.front());
                queue_.pop_front();
                next_start_ = now + start_interval;
            }
            has_jobs_ = !queue_.empty();
        }
    }
    if (current_ && current_->work()) {
        std::exchange(current_, nullptr)->done.set_value();
    }
}

} // namespace entangle::inspector
