#pragma once

#include "base/usage.hpp"

#include <entangle/transport.hpp>

#include <algorithm>
#include <bit>
#include <tuple>
#include <vector>

namespace entangle::transports {

/// Holds datagrams until they are due, in reused buffers.
class DelayLine {
public:
    struct Entry {
        Time due{};
        /// Breaks ties between entries that are due at once.
        std::uint64_t order = 0;
        PeerId peer{};
        /// Marks the end of the connection instead of carrying a datagram.
        bool is_end = false;
        std::vector<std::byte> bytes;
    };

    /// Queues a copy of the datagram or, given none, the end of the connection.
    void hold(Time due, PeerId peer, std::optional<Bytes> datagram) {
        heap_.push_back({due, next_order_++, peer, !datagram, copy(datagram.value_or(Bytes{}))});
        std::push_heap(heap_.begin(), heap_.end(), is_later);
    }

    /// Passes on the entries that are due, by time and then in the order they were queued.
    template <typename Receiver>
    void release(Time now, Receiver receive) {
        while (!heap_.empty() && heap_.front().due <= now) {
            std::pop_heap(heap_.begin(), heap_.end(), is_later);
            Entry entry = std::move(heap_.back());
            heap_.pop_back();
            receive(entry);
            spare_.push_back(std::move(entry.bytes));
            usage_.take_back();
        }
    }

    /// Frees the buffers that only a burst needed.
    void trim(Time now) { usage_.trim(spare_, now); }

    void clear() {
        usage_.take_back(heap_.size());
        heap_.clear();
    }

private:
    static bool is_later(const Entry& left, const Entry& right) {
        return std::tie(left.due, left.order) > std::tie(right.due, right.order);
    }

    std::vector<std::byte> copy(Bytes datagram) {
        usage_.lend();
        std::vector<std::byte> bytes;
        if (!spare_.empty()) {
            bytes = std::move(spare_.back());
            spare_.pop_back();
        }
        // Buffers of one size soon stop growing, and stay small on a line that carries only acks.
        buffer_size_ = std::max(buffer_size_, std::bit_ceil(datagram.size()));
        bytes.reserve(buffer_size_);
        bytes.assign(datagram.begin(), datagram.end());
        return bytes;
    }

    std::vector<Entry> heap_;
    std::vector<std::vector<std::byte>> spare_;
    base::Usage usage_;
    std::size_t buffer_size_ = 0;
    std::uint64_t next_order_ = 0;
};

} // namespace entangle::transports
