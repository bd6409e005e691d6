#pragma once

#include "recording/blocks.hpp"

#include <entangle/recording.hpp>

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <thread>

namespace entangle::recording {

/// A file that is being written. Each block is handed to the system at once, to outlast a crash.
class OutputFile {
public:
    static Result<OutputFile> create(const std::filesystem::path& path, IfExists if_exists,
                                     const Block& schema);

    Result<> write(const Block& block);
    /// Marks the file as whole, and closes it.
    Result<> finish();

private:
    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    /// From `errno`.
    [[nodiscard]] Error failure(std::string_view verb) const;

    std::string name_;
    std::unique_ptr<std::FILE, Closer> file_;
    std::uint64_t offset_ = 0;
};

/// Packs and writes blocks on a thread of its own.
class Writer {
public:
    explicit Writer(OutputFile file);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer() { static_cast<void>(finish()); }

    void push(Block block);
    /// What has been pushed and not yet written.
    [[nodiscard]] std::size_t waiting_bytes() const;
    /// The first failure. Nothing is written after it.
    Result<> status() const;
    Result<> finish();

private:
    void run(OutputFile file);

    mutable std::mutex mutex_;
    std::condition_variable woken_;
    std::deque<Block> queue_;
    std::size_t waiting_bytes_ = 0;
    bool finishing_ = false;
    Result<> status_;
    std::thread thread_;
};

} // namespace entangle::recording
