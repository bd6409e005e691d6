#pragma once

#include "addons/recording/format/schema_block.hpp"
#include "addons/recording/snapshot_decoder.hpp"

#include <filesystem>
#include <istream>

namespace entangle::recording {

/// Reads an untrusted file, one snapshot at a time. The recording ends before the first block that
/// is cut off or damaged; damage inside a block is found only when that block is read.
class Reader {
public:
    /// Fails unless the file has a valid schema. `max_bytes` bounds each block, and all entities.
    static Result<std::unique_ptr<Reader>> open(const std::filesystem::path& path,
                                                std::size_t max_bytes);
    static Result<std::unique_ptr<Reader>> open(std::unique_ptr<std::istream> file,
                                                std::string name, std::size_t max_bytes);

    /// Takes in the blocks that have been added to a file that was cut off.
    void refresh();
    /// Fails if the file holds no snapshot. Call it before reading any.
    Result<> require_match();
    /// The tick of the next snapshot, unless all have been read.
    std::optional<Tick> upcoming();
    /// Applies the snapshot that `upcoming` has announced.
    void read(SnapshotListener& listener);
    /// Goes to just before the first snapshot at or after `tick`.
    void seek(Tick tick);
    /// The entities as of the last snapshot read.
    [[nodiscard]] const SnapshotDecoder::Entities& entities() const { return decoder_->entities(); }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return *schema_.catalog; }
    [[nodiscard]] const auto& shared_catalog() const { return schema_.catalog; }
    [[nodiscard]] Source source() const { return schema_.source; }
    [[nodiscard]] std::uint32_t version() const { return version_; }
    [[nodiscard]] std::uint64_t protocol() const { return schema_.protocol; }
    /// The recording client, as of the last block read.
    [[nodiscard]] ClientId client() const { return client_; }
    /// This and the first and last tick are 0 if the file never had a snapshot.
    [[nodiscard]] std::uint32_t ticks_per_snapshot() const { return ticks_per_snapshot_; }
    [[nodiscard]] Tick first_tick() const { return first_tick_; }
    [[nodiscard]] Tick last_tick() const;
    [[nodiscard]] std::uint64_t file_bytes() const { return file_bytes_; }

    /// Why the recording ends early, if it does.
    [[nodiscard]] Result<> status() const;
    /// Whether the recording ends early only because the file stops short.
    [[nodiscard]] bool is_cut_off() const { return cut_off_; }

private:
    /// A block's header, and its offset in the file.
    struct Entry {
        BlockHeader header;
        std::uint64_t offset = 0;
    };

    Reader(std::unique_ptr<std::istream> file, std::string name, std::size_t max_bytes)
        : file_{std::move(file)}, name_{std::move(name)}, max_bytes_{max_bytes} {}

    bool fetch(std::uint64_t offset, void* bytes, std::size_t count);
    void measure_file();
    Result<> check_preamble();
    void list_blocks();
    /// Whether a block with this header may come after the blocks listed so far.
    [[nodiscard]] bool follows_on(const BlockHeader& header) const;
    Result<> load_schema();
    /// Checks and decompresses a block, and points `in_` at its contents.
    bool load(std::size_t block, std::size_t max_bytes);
    bool decode(std::size_t block, SnapshotListener& listener);
    /// Ends the recording before `block`. Like the two below, it always returns false.
    bool stop_at(std::size_t block, Cause cause, const std::string& problem);
    bool damaged(std::size_t block, std::uint64_t offset, std::string_view why);
    bool too_large(std::size_t block);

    std::unique_ptr<std::istream> file_;
    std::string name_;
    std::size_t max_bytes_;
    std::uint64_t file_bytes_ = 0;
    /// The end of the last block listed.
    std::uint64_t listed_bytes_ = sizeof(Preamble);
    std::uint32_t version_ = 0;
    std::vector<Entry> blocks_;
    std::optional<Error> error_;
    bool cut_off_ = false;
    StoredSchema schema_;
    std::uint32_t ticks_per_snapshot_ = 0;
    Tick first_tick_{};

    std::optional<SnapshotDecoder> decoder_;
    /// The block after the one that `in_` is reading.
    std::size_t next_block_ = 1;
    Buffer stored_;
    Buffer raw_;
    NumberReader in_;
    ClientId client_{};
    Tick tick_{};
    /// `upcoming` has read the next snapshot's tick into `tick_`, and its records come next.
    bool announced_ = false;
};

} // namespace entangle::recording
