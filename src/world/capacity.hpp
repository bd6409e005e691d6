#pragma once

#include <entangle/result.hpp>

#include <entt/entity/registry.hpp>

#include <atomic>

namespace entangle::world {

/// Knows how many more entities a registry can hold. EnTT itself checks only in debug builds, and
/// otherwise hands out a handle that overwrites another entity.
class Capacity {
public:
    explicit Capacity(entt::registry& registry) : registry_{&registry} {
        count<0>();
        registry.on_construct<entt::entity>().connect<&Capacity::count<0>>(*this);
        registry.on_destroy<entt::entity>().connect<&Capacity::count<1>>(*this);
    }
    Capacity(const Capacity&) = delete;
    Capacity& operator=(const Capacity&) = delete;
    ~Capacity() {
        registry_->on_construct<entt::entity>().disconnect(this);
        registry_->on_destroy<entt::entity>().disconnect(this);
    }

    /// Fails unless so many more entities fit.
    [[nodiscard]] Result<> check(std::size_t wanted) const { return check(wanted, count_now()); }
    /// The same for any thread, by the count at the last signal. Before 3.15, EnTT raises none for
    /// some of the entities that are created as a range.
    [[nodiscard]] Result<> check_on_any_thread(std::size_t wanted) const {
        return check(wanted, alive_.load(std::memory_order_relaxed));
    }

private:
    static constexpr std::size_t most = entt::entt_traits<entt::entity>::entity_mask;

    static Result<> check(std::size_t wanted, std::size_t alive) {
        if (wanted <= most - alive) {
            return {};
        }
        return Error{Cause::limit_exceeded,
                     "the registry is full: EnTT holds at most 1,048,575 entities, or "
                     "4,294,967,295 with an ENTT_ID_TYPE of 64 bits"};
    }

    [[nodiscard]] std::size_t count_now() const {
        return registry_->storage<entt::entity>().free_list();
    }
    /// EnTT tells of an entity's end while that still counts.
    template <std::size_t Ending>
    void count() {
        alive_.store(count_now() - Ending, std::memory_order_relaxed);
    }

    entt::registry* registry_;
    std::atomic<std::size_t> alive_ = 0;
};

} // namespace entangle::world
