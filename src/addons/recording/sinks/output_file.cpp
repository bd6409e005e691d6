#include "addons/recording/sinks/output_file.hpp"

#include "base/path_text.hpp"

#include <system_error>

namespace entangle::recording {
namespace {

namespace fs = std::filesystem;

/// Before C++23, no stream can insist on a new file. The last letter keeps it from child processes.
std::FILE* open_for_writing(const fs::path& path, bool must_be_new) {
#ifdef _WIN32
    return _wfopen(path.c_str(), must_be_new ? L"wbxN" : L"wbN");
#else
    return std::fopen(path.c_str(), must_be_new ? "wbxe" : "wbe");
#endif
}

} // namespace

Result<OutputFile> OutputFile::create(const fs::path& path, IfExists if_exists,
                                      const Block& schema) {
    // Remove the old file rather than overwrite it: a playback or a recorder may still have it
    // open.
    std::error_code ignored;
    const fs::file_status old = fs::symlink_status(path, ignored);
    const bool removed =
        if_exists == IfExists::replace && is_regular_file(old) && fs::remove(path, ignored);

    OutputFile output;
    output.name_ = base::path_text(path);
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

} // namespace entangle::recording
