#pragma once

#include "addons/recording/format/blocks.hpp"

#include <entangle/recording.hpp>

#include <cstdio>

namespace entangle::recording {

/// A recording file that is being written. Each block is flushed at once, to survive a crash.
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

    /// The error for what `errno` holds.
    [[nodiscard]] Error failure(std::string_view verb) const;

    std::string name_;
    std::unique_ptr<std::FILE, Closer> file_;
    std::uint64_t offset_ = 0;
};

} // namespace entangle::recording
