#pragma once

#include "base/prefetch.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

namespace entangle::base {

/// A queue that never frees: popped elements keep their buffers, and `push` hands them out again.
template <typename T>
class Ring {
public:
    Ring() = default;
    /// With room from the start for as many as it usually holds.
    explicit Ring(std::size_t room) { reserve(room); }

    /// The new last element, holding whatever was last in its place.
    T& push() {
        if (size_ == items_.size()) [[unlikely]] {
            reserve(size_ + 1);
        }
        return (*this)[size_++];
    }

    void reserve(std::size_t count) {
        if (count > items_.size()) {
            std::rotate(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_),
                        items_.end());
            head_ = 0;
            items_.resize(std::bit_ceil(std::max<std::size_t>(count, 4)));
            mask_ = items_.size() - 1;
        }
    }

    void pop(std::size_t count = 1) {
        head_ = (head_ + count) & mask_;
        size_ -= count;
    }

    /// Prefetches both ends.
    void prefetch() const {
        if (!items_.empty()) {
            for (const std::size_t index : {std::size_t{0}, std::size_t{3}, size_, size_ + 3}) {
                base::prefetch(&(*this)[index]);
            }
        }
    }

    void pop_back() { --size_; }
    void clear() { size_ = 0; }

    /// Moves the last element forward to where `before` sorts it, and returns its index.
    template <typename Compare>
    std::size_t sort_last(Compare before) {
        std::size_t index = size_ - 1;
        for (; index > 0 && before((*this)[index], (*this)[index - 1]); --index) {
            std::swap((*this)[index], (*this)[index - 1]);
        }
        return index;
    }

    T& operator[](std::size_t index) { return items_[(head_ + index) & mask_]; }
    const T& operator[](std::size_t index) const { return items_[(head_ + index) & mask_]; }
    T& front() { return (*this)[0]; }
    [[nodiscard]] const T& front() const { return (*this)[0]; }
    T& back() { return (*this)[size_ - 1]; }
    [[nodiscard]] const T& back() const { return (*this)[size_ - 1]; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

private:
    std::vector<T> items_;
    std::size_t head_ = 0;
    std::size_t size_ = 0;
    std::size_t mask_ = 0;
};

} // namespace entangle::base
