#include "recording/writer.hpp"

#include <system_error>

namespace entangle::recording {

Result<OutputFile> OutputFile::create(const std::filesystem::path& path, IfExists if_exists,
                                      const Block& schema) {
    OutputFile output;
    output.name_ = path.string();
    output.file_.reset(
        std::fopen(output.name_.c_str(), if_exists == IfExists::replace ? "wb" : "wbx"));
    if (!output.file_) {
        return output.failure("create");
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
