#include "recording/writer.hpp"

#include "link/path_text.hpp"

#include <system_error>

namespace entangle::recording {
namespace {

namespace fs = std::filesystem;

/// Before C++23, no stream can insist on a new file.
std::FILE* open_for_writing(const fs::path& path, bool must_be_new) {
#ifdef _WIN32
    return _wfopen(path.c_str(), must_be_new ? L"wbx" : L"wb");
#else
    return std::fopen(path.c_str(), must_be_new ? "wbx" : "wb");
#endif
}

} // namespace

Result<OutputFile> OutputFile::create(const fs::path& path, IfExists if_exists,
                                      const Block& schema) {
    // Writing over the old file would spoil it for a playback, and let its recorder spoil this.
    std::error_code ignored;
    const fs::file_status old = fs::symlink_status(path, ignored);
    const bool removed =
        if_exists == IfExists::replace && is_regular_file(old) && fs::remove(path, ignored);

    OutputFile output;
    output.name_ = link::path_text(path);
    output.file_.reset(open_for_writing(path, if_exists == IfExists::fail));
    if (!output.file_) {
        return output.failure("create");
    }
    if (removed) {
        fs::permissions(path, old.permissions(), ignored);
    }
    if (Result<> written = output.write(schema); !written) {
        return written.error();
    }
    return output;
}

Error OutputFile::failure(std::string_view verb) const {
    const std::string why = std::generic_category().message(errno);
    return {Cause::io_failure, "cannot " + std::string{verb} + " " + name_ + ": " + why};
}

Result<> OutputFile::write(const Block& block) {
    const Result<Buffer> bytes = pack(block, offset_);
    if (!bytes) {
        return bytes.error();
    }
    if (std::fwrite(bytes->data(), 1, bytes->size(), file_.get()) != bytes->size() ||
        std::fflush(file_.get()) != 0) {
        return failure("write");
    }
    offset_ += bytes->size();
    return {};
}

Result<> OutputFile::finish() {
    if (Result<> written = write({{.kind = BlockKind::end}}); !written) {
        return written;
    }
    return std::fclose(file_.release()) == 0 ? Result<>{} : failure("write");
}

Writer::Writer(OutputFile file) : thread_{&Writer::run, this, std::move(file)} {}

void Writer::run(OutputFile file) {
    std::unique_lock lock{mutex_};
    for (bool last = false; !last && status_;) {
        woken_.wait(lock, [&] { return finishing_ || !queue_.empty(); });
        last = queue_.empty();
        // Pushing moves no element of a deque.
        const Block* block = last ? nullptr : &queue_.front();
        lock.unlock();
        Result<> outcome = last ? file.finish() : file.write(*block);
        lock.lock();
        status_ = std::move(outcome);
        if (!last) {
            waiting_bytes_ -= block->raw.size();
            queue_.pop_front();
        }
    }
    queue_.clear();
}

void Writer::push(Block block) {
    const std::scoped_lock lock{mutex_};
    waiting_bytes_ += block.raw.size();
    queue_.push_back(std::move(block));
    woken_.notify_one();
}

std::size_t Writer::waiting_bytes() const {
    const std::scoped_lock lock{mutex_};
    return waiting_bytes_;
}

Result<> Writer::status() const {
    const std::scoped_lock lock{mutex_};
    return status_;
}

Result<> Writer::finish() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock{mutex_};
            finishing_ = true;
        }
        woken_.notify_one();
        thread_.join();
    }
    return status_;
}

} // namespace entangle::recording
