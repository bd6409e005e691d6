#include "addons/recording/saves/whole_file.hpp"

#include "base/path_text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#ifdef _WIN32
#include <io.h>
#include <share.h>
#else
#include <sys/file.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <fstream>

namespace entangle::recording {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
    return {errno, std::generic_category()};
}

#ifdef _WIN32

/// Windows renames no file that is open, and nobody else can open this one meanwhile.
std::error_code write_and_rename(const fs::path& draft, const fs::path& path, Bytes bytes) {
    const int file =
        _wsopen(draft.c_str(), _O_WRONLY | _O_CREAT | _O_TRUNC | _O_BINARY | _O_NOINHERIT,
                _SH_DENYRW, _S_IREAD | _S_IWRITE);
    if (file < 0) {
        return last_error();
    }
    int written = 0;
    for (; !bytes.empty() && written >= 0;
         bytes = bytes.subspan(static_cast<std::size_t>(std::max(written, 0)))) {
        written = _write(file, bytes.data(),
                         static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1U << 30U)));
    }
    std::error_code error = written < 0 || _commit(file) != 0 ? last_error() : std::error_code{};
    _close(file);
    if (!error) {
        fs::rename(draft, path, error);
    }
    if (std::error_code ignored; error) {
        fs::remove(draft, ignored);
    }
    return error;
}

#else

class Descriptor {
public:
    Descriptor(const fs::path& path, int flags)
        : number_{open(path.c_str(), flags | O_CLOEXEC, 0666)} {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (number_ >= 0) {
            close(number_);
        }
    }

    [[nodiscard]] int get() const { return number_; }

private:
    int number_;
};

bool write_all(int file, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t written =
            write(file, bytes.data(), std::min<std::size_t>(bytes.size(), 1U << 30U));
        if (written < 0 && errno != EINTR) {
            return false;
        }
        bytes = bytes.subspan(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return true;
}

/// Another process may be writing the draft, or may have renamed it since it was opened here.
bool lock(int file, const fs::path& draft) {
    struct stat opened{};
    struct stat named{};
    return (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           fstat(file, &opened) == 0 && stat(draft.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino;
}

std::error_code write_and_rename(const fs::path& draft, const fs::path& path, Bytes bytes) {
    const Descriptor file{draft, O_WRONLY | O_CREAT | O_NOFOLLOW};
    if (file.get() < 0) {
        return last_error();
    }
    if (!lock(file.get(), draft)) {
        return std::make_error_code(std::errc::device_or_resource_busy);
    }
    // A save holds what players may not see, so it stays as private as the last one was.
    if (struct stat old{}; stat(path.c_str(), &old) == 0) {
        fchmod(file.get(), old.st_mode & 0777U);
    }
    if (ftruncate(file.get(), 0) != 0 || !write_all(file.get(), bytes) || fsync(file.get()) != 0 ||
        std::rename(draft.c_str(), path.c_str()) != 0) {
        const std::error_code error = last_error();
        unlink(draft.c_str());
        return error;
    }
    // Until the folder is on the disk too, a power cut would bring the old file back.
    const Descriptor folder{path.parent_path(), O_RDONLY | O_DIRECTORY};
    return folder.get() >= 0 && fsync(folder.get()) != 0 && errno != EINVAL ? last_error()
                                                                            : std::error_code{};
}

#endif

} // namespace

Result<std::vector<std::byte>> read_file(const fs::path& path, std::size_t max_bytes,
                                         std::string_view limit) {
    const auto refusal = [&](const std::string& why) {
        return Error{Cause::io_failure, "cannot read " + base::path_text(path) + ": " + why};
    };
    if (std::error_code error; !is_regular_file(path, error)) {
        return refusal(error ? error.message() : "it is not a regular file");
    }
    // The size is that of the file which was opened, as a save may replace it meanwhile.
    std::ifstream file{path, std::ios::binary | std::ios::ate};
    const std::streamoff size = file.tellg();
    if (size < 0) {
        return refusal(last_error().message());
    }
    if (static_cast<std::uint64_t>(size) > max_bytes) {
        return Error{Cause::limit_exceeded,
                     base::path_text(path) + " is larger than the limit of " +
                         std::to_string(max_bytes) + " bytes (" + std::string{limit} + ")"};
    }
    std::vector<std::byte> bytes(static_cast<std::size_t>(size));
    if (!file.seekg(0).read(reinterpret_cast<char*>(bytes.data()),
                            static_cast<std::streamsize>(size))) {
        return refusal(last_error().message());
    }
    return bytes;
}

Result<> replace_file(const fs::path& path, Bytes bytes) {
    // A link stays a link.
    std::error_code error;
    fs::path target = fs::absolute(path, error);
    target = error ? target : fs::weakly_canonical(target, error);
    std::error_code ignored;
    if (const fs::file_status old = fs::status(target, ignored);
        exists(old) && !is_regular_file(old)) {
        return Error{Cause::io_failure,
                     "cannot write " + base::path_text(path) + ": it is not a regular file"};
    }
    error = error ? error : write_and_rename(fs::path{target} += ".part", target, bytes);
    if (!error) {
        return {};
    }
    return Error{Cause::io_failure, "cannot write " + base::path_text(path) + ": " +
                                        (error == std::errc::device_or_resource_busy
                                             ? "another program is saving to it"
                                             : error.message())};
}

} // namespace entangle::recording
