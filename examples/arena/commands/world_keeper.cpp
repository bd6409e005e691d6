#include "commands/world_keeper.hpp"

#include <fmt/format.h>

namespace arena {

WorldKeeper::WorldKeeper(const ServerOptions& options)
    : name_{options.world},
      interval_{std::chrono::round<Duration>(std::chrono::duration<double>{options.save_seconds})} {
    if (!name_.empty()) {
        existed_ = file_.emplace(name_).exists();
    }
}

void WorldKeeper::begin(entangle::Server& server, std::span<const entangle::Loss> losses) {
    if (!losses.empty()) {
        const std::string backup = fmt::format("{}.tick-{}", name_, to_number(server.tick()));
        std::filesystem::copy_file(name_, backup, std::filesystem::copy_options::skip_existing);
        fmt::print("Not all of the world could be loaded. The old file is kept as {}.\n", backup);
    }
    if (file_) {
        file_->write(require(server.save()));
        require(file_->finish());
        fmt::print("{} {}, at tick {}.\n", existed_ ? "Carrying on from" : "A new world in", name_,
                   to_number(server.tick()));
    }
}

void WorldKeeper::update(entangle::Server& server, Time now) {
    due_ = due_.value_or(now + interval_);
    if (!file_ || file_->busy()) {
        return;
    }
    const entangle::Result<> status = file_->status();
    if (std::exchange(is_failing_, !status) != !status) {
        fmt::print(stderr, "arena: {}\n",
                   status ? "the world is being saved again" : status.error().message);
    }
    if (now >= *due_) {
        due_ = now + interval_;
        file_->write(require(server.save()));
    }
}

void WorldKeeper::end(entangle::Server& server) {
    if (file_) {
        file_->write(require(server.save()));
        require(file_->finish());
        fmt::print("Saved in {}, at tick {}.\n", name_, to_number(server.tick()));
    }
}

} // namespace arena
