#pragma once

#include "base/simd.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

namespace entangle::base {

/// Keeps large blocks of memory for reuse, by any thread. The first write to new memory costs
/// several times as much as a copy.
class ChunkPool {
public:
    static constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;
    using Chunk = std::unique_ptr<std::byte[]>;

    Chunk take() {
        const std::scoped_lock lock{mutex_};
        if (spare_.empty()) {
            return Chunk{new std::byte[chunk_bytes]};
        }
        Chunk chunk = std::move(spare_.back());
        spare_.pop_back();
        return chunk;
    }

    /// Keeps these, and as many of the others as a quarter of their number.
    void give_back(std::vector<Chunk> chunks) {
        const std::scoped_lock lock{mutex_};
        std::swap(chunks, spare_);
        for (std::size_t more = std::min(chunks.size(), spare_.size() / 4); more > 0; --more) {
            spare_.push_back(std::move(chunks[more - 1]));
        }
    }

private:
    std::mutex mutex_;
    std::vector<Chunk> spare_;
};

/// Bytes that are written in order, and then read in order. Growing never moves them.
class Tape {
public:
    /// Reads a tape from its start. It must ask for just what was written.
    class Reader {
    public:
        explicit Reader(const Tape& tape) : next_{tape.chunks_.data()} {}

        void read(void* to, std::size_t size) {
            for (auto* at = static_cast<std::byte*>(to); size > 0;) {
                const std::size_t part = std::min(size, left_ > 0 ? left_ : next_chunk());
                std::memcpy(at, at_, part);
                at += part;
                at_ += part;
                left_ -= part;
                size -= part;
            }
        }

        template <typename T>
        T get() {
            T value{};
            read(&value, sizeof value);
            return value;
        }

        /// Reads what went into the room from `reserve`.
        template <typename T>
        T get_reserved() {
            left_ = left_ < sizeof(T) ? 0 : left_;
            return get<T>();
        }

    private:
        std::size_t next_chunk() {
            at_ = (next_++)->get();
            return left_ = ChunkPool::chunk_bytes;
        }

        const ChunkPool::Chunk* next_;
        const std::byte* at_ = nullptr;
        std::size_t left_ = 0;
    };

    explicit Tape(std::shared_ptr<ChunkPool> pool) : pool_{std::move(pool)} {}
    Tape(const Tape&) = delete;
    Tape& operator=(const Tape&) = delete;
    ~Tape() { pool_->give_back(std::move(chunks_)); }

    ENTANGLE_INLINE void write(const void* from, std::size_t size) {
        if (size > left_ || size == 0) [[unlikely]] {
            write_across(static_cast<const std::byte*>(from), size);
            return;
        }
        copy(static_cast<const std::byte*>(from), size);
        at_ += size;
        left_ -= size;
    }

    template <typename T>
    ENTANGLE_INLINE void put(const T& value) {
        write(&value, sizeof value);
    }

    /// Room in one piece, for a value that is known only later.
    template <typename T>
    std::byte* reserve() {
        if (left_ < sizeof(T)) {
            add_chunk();
        }
        left_ -= sizeof(T);
        at_ += sizeof(T);
        return at_ - sizeof(T);
    }

private:
    /// Most writes are short, and a call to `memcpy` would cost more than they do. Two overlapping
    /// copies of a fixed size compile to plain moves.
    ENTANGLE_INLINE void copy(const std::byte* from, std::size_t size) {
        const auto copy_ends = [&](std::size_t length) {
            std::memcpy(at_, from, length);
            std::memcpy(at_ + size - length, from + size - length, length);
        };
        if (size > 32 || size < 4) {
            std::memcpy(at_, from, size);
        } else if (size >= 16) {
            copy_ends(16);
        } else if (size >= 8) {
            copy_ends(8);
        } else {
            copy_ends(4);
        }
    }

    void add_chunk() {
        at_ = chunks_.emplace_back(pool_->take()).get();
        left_ = ChunkPool::chunk_bytes;
    }

    ENTANGLE_OUT_OF_LINE void write_across(const std::byte* from, std::size_t size) {
        while (size > 0) {
            if (left_ == 0) {
                add_chunk();
            }
            const std::size_t part = std::min(size, left_);
            std::memcpy(at_, from, part);
            at_ += part;
            from += part;
            left_ -= part;
            size -= part;
        }
    }

    std::byte* at_ = nullptr;
    std::size_t left_ = 0;
    std::shared_ptr<ChunkPool> pool_;
    std::vector<ChunkPool::Chunk> chunks_;
};

} // namespace entangle::base
