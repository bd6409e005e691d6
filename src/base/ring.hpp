#pragma once

#include "base/assert.hpp"
#include "base/prefetch.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

namespace entangle::base {

/// A queue that frees only when told to. A popped element stays in the array with its buffers, so
/// that `push_recycled` can reuse them.
template <typename T>
class Ring {
public:
    Ring() = default;
    /// Reserves room for as many elements as the queue usually holds.
    explicit Ring(std::size_t room) { reserve(room); }

    void push(T value) { push_recycled() = std::move(value); }

    /// Appends an element that still holds its old contents. The caller must set every member.
    T& push_recycled() {
        if (size_ == items_.size()) [[unlikely]] {
            reserve(size_ + 1);
        }
        return (*this)[size_++];
    }

    void reserve(std::size_t count) {
        if (count > items_.size()) {
            set_room(count);
        }
    }

    /// Frees the room beyond `count` elements, rounded up to a power of two.
    void shrink(std::size_t count) {
        ENTANGLE_ASSERT(count >= size_, "a ring keeps room for the elements that it holds");
        if (std::bit_ceil(count) < items_.size()) {
            set_room(count);
            items_.shrink_to_fit();
        }
    }

    void pop(std::size_t count = 1) {
        ENTANGLE_ASSERT(count <= size_, "a ring pops only elements that it holds");
        head_ = (head_ + count) & mask_;
        size_ -= count;
    }

    /// Prefetches all of the first `count` elements, and the places of as many pushes.
    void prefetch(std::size_t count = 3) const {
        constexpr std::size_t step = std::max<std::size_t>(64 / sizeof(T), 1);
        for (std::size_t index = 0; !items_.empty() && index < count + step; index += step) {
            base::prefetch(&items_[(head_ + std::min(index, count)) & mask_]);
            base::prefetch(&items_[(head_ + size_ + std::min(index, count)) & mask_]);
        }
    }

    void pop_back() {
        ENTANGLE_ASSERT(size_ > 0, "a ring pops only elements that it holds");
        --size_;
    }
    void clear() { size_ = 0; }

    /// Moves the last element of an otherwise sorted ring into order, and returns its new index.
    template <typename Compare>
    std::size_t sort_last(Compare before) {
        std::size_t index = size_ - 1;
        for (; index > 0 && before((*this)[index], (*this)[index - 1]); --index) {
            std::swap((*this)[index], (*this)[index - 1]);
        }
        return index;
    }

    T& operator[](std::size_t index) { return items_[place_of(index)]; }
    const T& operator[](std::size_t index) const { return items_[place_of(index)]; }
    T& front() { return (*this)[0]; }
    [[nodiscard]] const T& front() const { return (*this)[0]; }
    T& back() { return (*this)[size_ - 1]; }
    [[nodiscard]] const T& back() const { return (*this)[size_ - 1]; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t capacity() const { return items_.size(); }
    [[nodiscard]] bool empty() const { return size_ == 0; }

private:
    void set_room(std::size_t count) {
        std::rotate(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_),
                    items_.end());
        head_ = 0;
        items_.resize(std::bit_ceil(std::max<std::size_t>(count, 4)));
        mask_ = items_.size() - 1;
    }

    [[nodiscard]] std::size_t place_of(std::size_t index) const {
        ENTANGLE_ASSERT(index < size_, "a ring is read only at an element that it holds");
        return (head_ + index) & mask_;
    }

    /// The size is zero or a power of two, so that `mask_` wraps an index.
    std::vector<T> items_;
    std::size_t head_ = 0;
    std::size_t size_ = 0;
    std::size_t mask_ = 0;
};

} // namespace entangle::base
