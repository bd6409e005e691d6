#include "addons/recording/saves/whole_file.hpp"
#include "base/path_text.hpp"

#include <entangle/save_file.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace entangle {

class SaveFile::Worker {
public:
    struct Outcome {
        bool is_busy = false;
        Result<> status;
        std::vector<Loss> losses;
    };

    explicit Worker(std::filesystem::path file) : path{std::move(file)} {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    ~Worker() {
        {
            const std::scoped_lock lock{mutex_};
            is_ending_ = true;
        }
        changed_.notify_all();
        if (thread_.joinable()) {
            thread_.join();
        }
    }

    void push(Save save) {
        {
            const std::scoped_lock lock{mutex_};
            waiting_ = std::move(save);
            outcome_.is_busy = true;
        }
        if (!thread_.joinable()) {
            thread_ = std::thread{&Worker::run, this};
        }
        changed_.notify_all();
    }

    void wait() {
        std::unique_lock lock{mutex_};
        changed_.wait(lock, [&] { return !outcome_.is_busy; });
    }

    [[nodiscard]] Outcome outcome() const {
        const std::scoped_lock lock{mutex_};
        return outcome_;
    }

    const std::filesystem::path path;

private:
    void run() {
        std::unique_lock lock{mutex_};
        for (;;) {
            changed_.wait(lock, [&] { return waiting_ || is_ending_; });
            if (!waiting_) {
                return;
            }
            std::optional<Save> save = std::exchange(waiting_, std::nullopt);
            lock.unlock();
            EncodedSave encoded = save->encode();
            // The copy's memory can serve the next save while this one goes to the disk.
            save.reset();
            Result<> written = recording::replace_file(path, std::exchange(encoded.bytes, {}));
            lock.lock();
            outcome_ = {waiting_.has_value(), std::move(written), std::move(encoded.losses)};
            changed_.notify_all();
        }
    }

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<Save> waiting_;
    Outcome outcome_;
    bool is_ending_ = false;
    std::thread thread_;
};

SaveFile::SaveFile(std::filesystem::path path)
    : worker_{std::make_unique<Worker>(std::move(path))} {}
SaveFile::SaveFile(SaveFile&&) noexcept = default;
SaveFile& SaveFile::operator=(SaveFile&&) noexcept = default;
SaveFile::~SaveFile() = default;

bool SaveFile::exists() const {
    std::error_code ignored;
    return symlink_status(worker_->path, ignored).type() != std::filesystem::file_type::not_found;
}

Result<Loaded> SaveFile::load(Server& server, const LoadSettings& settings) const {
    const auto bytes =
        recording::read_file(worker_->path, settings.max_bytes, "LoadSettings::max_bytes");
    if (!bytes) {
        return bytes.error();
    }
    Result<Loaded> loaded = server.load(*bytes, settings);
    if (!loaded) {
        return Error{loaded.error().cause, "cannot load " + base::path_text(worker_->path) + ": " +
                                               loaded.error().message};
    }
    return loaded;
}

void SaveFile::write(Save save) {
    worker_->push(std::move(save));
}

bool SaveFile::busy() const {
    return worker_->outcome().is_busy;
}

Result<> SaveFile::status() const {
    return worker_->outcome().status;
}

std::vector<Loss> SaveFile::losses() const {
    return worker_->outcome().losses;
}

Result<> SaveFile::finish() {
    worker_->wait();
    return status();
}

} // namespace entangle
