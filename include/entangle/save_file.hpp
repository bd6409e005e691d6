#pragma once

// Keeping a save on disk. Link `entangle::recording`.

#include <entangle/server.hpp>

#include <filesystem>

namespace entangle {

/// One file that holds the latest save. A thread of its own encodes and writes, so no tick waits
/// for the disk. Each save goes to the file's name plus ".part", and is renamed once it is on the
/// disk: a crash or a full disk at any moment leaves the last good one.
class SaveFile {
public:
    explicit SaveFile(std::filesystem::path path);
    SaveFile(SaveFile&& other) noexcept;
    SaveFile& operator=(SaveFile&& other) noexcept;
    /// Finishes, if that was not done.
    ~SaveFile();

    /// False only if there is certainly no such file, so that a new world may take its place.
    [[nodiscard]] bool exists() const;
    /// `Server::load` of the file. An error names it.
    Result<Loaded> load(Server& server, const LoadSettings& settings = {}) const;

    /// Returns at once. A save that is still waiting for its turn is dropped for this newer one.
    void write(Save save);
    /// Whether a save has yet to reach the disk.
    [[nodiscard]] bool busy() const;
    /// How the last save that is no longer under way has ended. The next is tried all the same.
    Result<> status() const;
    /// What that save had to cut; see `EncodedSave::losses`.
    [[nodiscard]] std::vector<Loss> losses() const;
    /// Waits until no save is under way, and returns the `status`.
    Result<> finish();

private:
    class Worker;
    std::unique_ptr<Worker> worker_;
};

} // namespace entangle
