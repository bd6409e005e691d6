#pragma once

#include "recording/frame_decoder.hpp"
#include "recording/schema_block.hpp"

#include <filesystem>
#include <istream>

namespace entangle::recording {

/// Reads an untrusted file, frame by frame. The recording ends before the first block that is cut
/// off or damaged; damage inside a block is found when that block is read.
class Reader {
public:
    /// Fails unless there is a sound schema. `max_bytes` bounds a block, and the entities.
    static Result<std::unique_ptr<Reader>> open(const std::filesystem::path& path,
                                                std::size_t max_bytes);
    static Result<std::unique_ptr<Reader>> open(std::unique_ptr<std::istream> file,
                                                std::string name, std::size_t max_bytes);

    /// Before the first frame is read: fails if there is none.
    Result<> require_match();
    /// The tick of the next frame, unless all have been read.
    std::optional<Tick> upcoming();
    /// Applies the frame that `upcoming` has announced.
    void read(FrameListener& listener);
    /// Goes to just before the first frame at or after `tick`.
    void seek(Tick tick);
    /// As of the last frame read.
    [[nodiscard]] const FrameDecoder::Entities& entities() const { return decoder_->entities(); }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return schema_.catalog; }
    [[nodiscard]] Source source() const { return schema_.source; }
    [[nodiscard]] std::uint64_t protocol() const { return schema_.protocol; }
    /// The recording client, as of the last block read.
    [[nodiscard]] ClientId client() const { return client_; }
    /// These three are 0 if the file never had a frame.
    [[nodiscard]] std::uint32_t ticks_per_frame() const { return ticks_per_frame_; }
    [[nodiscard]] Tick first_tick() const { return first_tick_; }
    [[nodiscard]] Tick last_tick() const;
    [[nodiscard]] std::uint64_t file_bytes() const { return file_bytes_; }

    /// Why the recording ends early, if it does.
    [[nodiscard]] Result<> status() const;
    /// Whether that is only because the file stops short.
    [[nodiscard]] bool is_cut_off() const { return cut_off_; }

private:
    struct Entry {
        BlockHeader header;
        std::uint64_t offset = 0;
    };

    Reader(std::unique_ptr<std::istream> file, std::string name, std::size_t max_bytes)
        : file_{std::move(file)}, name_{std::move(name)}, max_bytes_{max_bytes} {}

    bool fetch(std::uint64_t offset, void* bytes, std::size_t count);
    Result<> check_preamble();
    void list_blocks();
    [[nodiscard]] bool follows_on(const BlockHeader& header) const;
    Result<> load_schema();
    /// Unpacks a block into `in_`.
    bool load(std::size_t block, std::size_t max_bytes);
    bool decode(std::size_t block, FrameListener& listener);
    /// Ends the recording before a block, and returns false.
    bool stop_at(std::size_t block, Cause cause, const std::string& complaint);
    bool damaged(std::size_t block, std::uint64_t offset, std::string_view why);
    bool too_large(std::size_t block);

    std::unique_ptr<std::istream> file_;
    std::string name_;
    std::size_t max_bytes_;
    std::uint64_t file_bytes_ = 0;
    std::vector<Entry> blocks_;
    std::optional<Error> flaw_;
    bool cut_off_ = false;
    StoredSchema schema_;
    std::uint32_t ticks_per_frame_ = 0;
    Tick first_tick_{};

    std::optional<FrameDecoder> decoder_;
    /// The block after the one that `in_` is in.
    std::size_t next_block_ = 1;
    Buffer stored_;
    Buffer raw_;
    NumberReader in_;
    ClientId client_{};
    Tick tick_{};
    bool announced_ = false;
};

} // namespace entangle::recording
