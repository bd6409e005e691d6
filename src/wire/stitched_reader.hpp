#pragma once

#include "wire/bits.hpp"

namespace entangle::wire {

/// A stretch of an original, or of what was inserted into it.
struct Stretch {
    bool is_inserted = false;
    std::size_t from = 0;
    std::size_t size = 0;
};

/// Reads stretches of two buffers as a `BitReader` would read them once they were joined.
class StitchedReader {
public:
    StitchedReader(Bytes original, Bytes inserted, std::span<const Stretch> stretches)
        : original_{original}, inserted_{inserted}, rest_{stretches} {
        for (const Stretch& stretch : stretches) {
            size_ += stretch.size;
        }
    }

    std::uint64_t get(unsigned count) {
        if (count > left_) [[unlikely]] {
            return get_across(count);
        }
        left_ -= count;
        position_ += count;
        return current_.get(count);
    }

    bool flag() { return get(1) != 0; }

    void skip(std::size_t count) {
        position_ += count;
        while (count > left_ && !rest_.empty()) {
            count -= left_;
            enter_next();
        }
        current_.skip(std::min(count, left_));
        left_ -= std::min(count, left_);
    }

    void get_bytes(std::span<std::byte> out) {
        std::ranges::generate(out, [&] { return static_cast<std::byte>(get(8)); });
    }

    void fail() {
        position_ = std::max(position_, size_ + 1);
        left_ = 0;
        rest_ = {};
    }
    [[nodiscard]] bool failed() const { return position_ > size_; }
    [[nodiscard]] std::size_t position() const { return position_; }
    [[nodiscard]] std::size_t remaining() const { return failed() ? 0 : size_ - position_; }

private:
    void enter_next() {
        current_ = BitReader{rest_[0].is_inserted ? inserted_ : original_, rest_[0].from};
        left_ = rest_[0].size;
        rest_ = rest_.subspan(1);
    }

    ENTANGLE_OUT_OF_LINE std::uint64_t get_across(unsigned count) {
        position_ += count;
        std::uint64_t value = 0;
        for (unsigned done = 0;; enter_next()) {
            const auto taken = static_cast<unsigned>(std::min<std::size_t>(count - done, left_));
            value |= current_.get(taken) << done;
            left_ -= taken;
            done += taken;
            if (done == count || rest_.empty()) {
                return value;
            }
        }
    }

    Bytes original_;
    Bytes inserted_;
    /// The stretches after the present one, of which `left_` bits are unread.
    std::span<const Stretch> rest_;
    BitReader current_{{}};
    std::size_t left_ = 0;
    std::size_t position_ = 0;
    std::size_t size_ = 0;
};

} // namespace entangle::wire
