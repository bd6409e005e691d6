#include "addons/recording/reader.hpp"

#include "base/assert.hpp"
#include "base/path_text.hpp"

#include <fstream>

namespace entangle::recording {
namespace {

constexpr std::uint32_t max_ticks_per_snapshot = 1000;
constexpr Tick max_tick{std::int64_t{1} << 48};
/// A schema may take this many times more memory than its block.
constexpr std::size_t schema_growth = 64;

} // namespace

Result<std::unique_ptr<Reader>> Reader::open(const std::filesystem::path& path,
                                             std::size_t max_bytes) {
    const auto refusal = [&](const std::string& why) {
        return Error{Cause::io_failure, "cannot open " + base::path_text(path) + ": " + why};
    };
    if (std::error_code error; !is_regular_file(path, error)) {
        return refusal(error ? error.message() : "it is not a regular file");
    }
    auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
    if (!*file) {
        return refusal(std::generic_category().message(errno));
    }
    return open(std::move(file), base::path_text(path), max_bytes);
}

Result<std::unique_ptr<Reader>> Reader::open(std::unique_ptr<std::istream> file, std::string name,
                                             std::size_t max_bytes) {
    std::unique_ptr<Reader> reader{new Reader{std::move(file), std::move(name), max_bytes}};
    if (Result<> ours = reader->check_preamble(); !ours) {
        return ours.error();
    }
    reader->list_blocks();
    if (Result<> loaded = reader->load_schema(); !loaded) {
        return loaded.error();
    }
    return reader;
}

bool Reader::fetch(std::uint64_t offset, void* bytes, std::size_t count) {
    file_->clear();
    file_->seekg(static_cast<std::streamoff>(offset));
    return file_->read(static_cast<char*>(bytes), static_cast<std::streamsize>(count)).good();
}

void Reader::measure_file() {
    file_->clear();
    file_bytes_ = static_cast<std::uint64_t>(
        std::max<std::streamoff>(file_->seekg(0, std::ios::end).tellg(), 0));
}

void Reader::refresh() {
    ENTANGLE_ASSERT(blocks_.size() > 1 || !cut_off_,
                    "a file is followed only from its first snapshot");
    if (std::exchange(cut_off_, false)) {
        error_.reset();
        measure_file();
        // Damage further on does not touch the block being read.
        const NumberReader reading = in_;
        list_blocks();
        in_ = reading;
    }
}

Result<> Reader::check_preamble() {
    measure_file();
    if (file_bytes_ == 0) {
        return Error{Cause::bad_data, name_ + " is empty"};
    }
    // Bytes that a short file lacks keep their expected values, so the file counts as cut off.
    Preamble preamble;
    const auto held =
        static_cast<std::size_t>(std::min<std::uint64_t>(sizeof preamble, file_bytes_));
    if (!fetch(0, &preamble, held) || preamble.signature != Preamble{}.signature ||
        preamble.version == 0) {
        return Error{Cause::bad_data, name_ + " is not an Entangle recording or schema file"};
    }
    if (preamble.version > format_version) {
        return Error{Cause::version_mismatch,
                     name_ + " has format version " + std::to_string(preamble.version) +
                         ", and needs a newer Entangle: this one reads up to version " +
                         std::to_string(format_version)};
    }
    version_ = preamble.version;
    return {};
}

bool Reader::follows_on(const BlockHeader& header) const {
    if (blocks_.empty() || header.kind == BlockKind::end) {
        return blocks_.empty() == (header.kind == BlockKind::schema);
    }
    // A client that records learns the server's schema only as it joins.
    if (header.kind == BlockKind::schema) {
        return blocks_.size() == 1 && version_ > 1;
    }
    const BlockHeader& before = blocks_.back().header;
    const std::int64_t step = header.ticks_per_snapshot;
    const bool opens = blocks_.size() == 1;
    if (step < 1 || step > max_ticks_per_snapshot || header.first < Tick{step} ||
        header.first > header.last || header.last > max_tick ||
        (header.last - header.first) % step != 0 ||
        (!opens && (step != ticks_per_snapshot_ || (header.first - before.last) % step != 0))) {
        return false;
    }
    return header.kind == BlockKind::snapshots
               ? opens || header.first > before.last
               : header.kind == BlockKind::keyframe && !opens && header.last == before.last;
}

void Reader::list_blocks() {
    BlockHeader header;
    while (fetch(listed_bytes_, &header, sizeof header)) {
        const std::uint64_t offset = listed_bytes_;
        const bool intact = header.header_checksum == header.checksum_at(offset);
        if (!intact || !follows_on(header)) {
            damaged(blocks_.size(), offset,
                    intact ? "a block is out of place" : "a block's header fails its checksum");
            return;
        }
        const std::uint64_t body = offset + sizeof header;
        if (header.kind == BlockKind::end) {
            if (body < file_bytes_) {
                damaged(blocks_.size(), body, "bytes follow the end of the recording");
            }
            return;
        }
        const std::uint64_t end = body + header.stored_bytes;
        if (end > file_bytes_) {
            break;
        }
        blocks_.resize(header.kind == BlockKind::schema ? 0 : blocks_.size());
        blocks_.push_back({header, std::exchange(listed_bytes_, end)});
        if (blocks_.size() == 2) {
            ticks_per_snapshot_ = header.ticks_per_snapshot;
            first_tick_ = header.first;
        }
    }
    error_ = Error{Cause::bad_data, name_ + " is cut off, or still being written"};
    cut_off_ = true;
}

Result<> Reader::load_schema() {
    if (!blocks_.empty() && load(0, max_bytes_ / schema_growth)) {
        if (std::optional<StoredSchema> stored = read_schema(raw_, version_, max_bytes_)) {
            schema_ = *std::move(stored);
            decoder_.emplace(*schema_.catalog, max_bytes_);
            in_ = NumberReader{};
            return {};
        }
        damaged(0, blocks_[0].offset, "its schema makes no sense, or is too large");
    }
    return status();
}

bool Reader::load(std::size_t block, std::size_t max_bytes) {
    const auto [header, offset] = blocks_[block];
    if (std::max(header.raw_bytes, header.stored_bytes) > max_bytes) {
        return too_large(block);
    }
    stored_.resize(header.stored_bytes);
    if (!fetch(offset + sizeof header, stored_.data(), stored_.size())) {
        return stop_at(block, Cause::io_failure,
                       "cannot be read at byte " + std::to_string(offset));
    }
    if (checksum_of(stored_) != header.checksum) {
        return damaged(block, offset, "a block fails its checksum");
    }
    raw_.resize(header.raw_bytes);
    in_ = NumberReader{raw_};
    return decompress(stored_, raw_) || damaged(block, offset, "a block does not decompress");
}

bool Reader::decode(std::size_t block, SnapshotListener& listener) {
    decoder_->read(in_, listener);
    if (decoder_->too_large()) {
        return too_large(block);
    }
    return !in_.failed() ||
           damaged(block, blocks_[block].offset, "a block's contents make no sense");
}

bool Reader::stop_at(std::size_t block, Cause cause, const std::string& problem) {
    blocks_.resize(block);
    in_ = NumberReader{};
    error_ = Error{cause, name_ + " " + problem};
    cut_off_ = false;
    return false;
}

bool Reader::damaged(std::size_t block, std::uint64_t offset, std::string_view why) {
    return stop_at(block, Cause::bad_data,
                   "is damaged at byte " + std::to_string(offset) + ": " + std::string{why});
}

bool Reader::too_large(std::size_t block) {
    return stop_at(block, Cause::limit_exceeded,
                   "needs more memory than the limit of " + std::to_string(max_bytes_) +
                       " bytes (PlaybackSettings::max_bytes)");
}

/// A block starts with the recording client's id. Each snapshot starts with its distance from the
/// one before, in snapshots, which is 0 for a block's first and only for that.
std::optional<Tick> Reader::upcoming() {
    while (!announced_) {
        const bool opens = in_.remaining() == 0;
        if (opens && (next_block_ >= blocks_.size() || !load(next_block_, max_bytes_))) {
            return std::nullopt;
        }
        next_block_ += opens ? 1 : 0;
        const auto [header, offset] = blocks_[next_block_ - 1];
        if (header.kind == BlockKind::keyframe) {
            // A keyframe only repeats the known state. It was loaded just to check for damage.
            in_ = NumberReader{};
            continue;
        }
        if (opens) {
            client_ = ClientId{in_.uint32()};
            tick_ = header.first;
        }
        const std::uint64_t snapshots =
            in_.number(static_cast<std::uint64_t>(header.last - tick_) / ticks_per_snapshot_);
        tick_ = tick_ + static_cast<std::int64_t>(snapshots * ticks_per_snapshot_);
        announced_ = in_.require(opens == (snapshots == 0)) ||
                     damaged(next_block_ - 1, offset, "a block's ticks make no sense");
    }
    return tick_;
}

Result<> Reader::require_match() {
    if (upcoming()) {
        return {};
    }
    return error_ ? status() : Error{Cause::bad_data, name_ + " holds a schema, but no match"};
}

void Reader::read(SnapshotListener& listener) {
    ENTANGLE_ASSERT(announced_, "a snapshot is read only after `upcoming` has announced it");
    announced_ = false;
    decode(next_block_ - 1, listener);
}

/// Starts from the last readable keyframe before `tick`, or else from the start, and reads on.
void Reader::seek(Tick tick) {
    SnapshotListener nobody;
    decoder_->clear();
    next_block_ = 1;
    for (std::size_t block = blocks_.size(); block-- > 1 && next_block_ == 1;) {
        const BlockHeader header = blocks_[block].header;
        if (header.kind != BlockKind::keyframe || header.last >= tick) {
            continue;
        }
        if (load(block, max_bytes_) && decode(block, nobody)) {
            next_block_ = block + 1;
        } else {
            decoder_->clear();
        }
    }
    in_ = NumberReader{};
    announced_ = false;
    while (upcoming().value_or(tick) < tick) {
        read(nobody);
    }
}

Tick Reader::last_tick() const {
    return blocks_.size() > 1 ? blocks_.back().header.last : first_tick_;
}

Result<> Reader::status() const {
    if (!error_ || blocks_.size() <= 1) {
        return error_ ? Result<>{*error_} : Result<>{};
    }
    return Error{error_->cause, error_->message + "; it is whole up to tick " +
                                    std::to_string(static_cast<std::int64_t>(last_tick()))};
}

} // namespace entangle::recording
