#include "client/prediction/command_outbox.hpp"

namespace entangle::client {

void CommandOutbox::add(const Command& command, const schema::Value& input) {
    for (CommandOutbox* outbox = this; outbox != nullptr; outbox = outbox->copy_) {
        Entry& entry = outbox->entries_.push_recycled();
        entry.command = command;
        entry.input = input;
        entry.delivered = false;
    }
}

CommandOutbox::Range CommandOutbox::write_range(wire::BitWriter& out, Range range,
                                                std::size_t max_bits,
                                                std::optional<std::uint64_t>& previous) const {
    for (std::uint64_t number = range.first; number < range.end; ++number) {
        const Entry& entry = entries_[static_cast<std::size_t>(number - first_)];
        if (entry.delivered) {
            continue;
        }
        const std::size_t before = out.size();
        put_command(out, number, previous, entry.command, entry.input);
        if (previous && out.size() > max_bits) {
            out.truncate(before);
            return {range.first, number};
        }
        previous = number;
    }
    return range;
}

std::uint64_t CommandOutbox::write(wire::BitWriter& out, std::size_t max_bits) {
    if (entries_.empty()) {
        return 0;
    }
    std::optional<std::uint64_t> previous;
    Range fresh{unsent_, first_ + std::min(entries_.size(), command_window)};
    Range repeats{std::max(repeat_, first_), unsent_};
    // If not all fit, the repeats go on where they stopped. After a loss, every fourth payload
    // starts with them.
    const bool repeats_first = first_ < overtaken_ && (first_mark_ + payloads_.size()) % 4 == 0;
    for (Range* range : {repeats_first ? &repeats : &fresh, repeats_first ? &fresh : &repeats}) {
        *range = write_range(out, *range, max_bits, previous);
    }
    repeat_ = repeats.end < unsent_ ? repeats.end : 0;
    unsent_ = fresh.end;
    payloads_.push({fresh, repeats});
    return first_mark_ + payloads_.size() - 1;
}

void CommandOutbox::delivered(std::uint64_t mark, Tick server_tick) {
    ENTANGLE_ASSERT(mark >= first_mark_, "payloads are reported in the order sent");
    payloads_.pop(static_cast<std::size_t>(mark - first_mark_));
    first_mark_ = mark;
    overtaken_ = payloads_.front()[0].first;
    for (const Range range : payloads_.front()) {
        for (std::uint64_t number = std::max(range.first, first_); number < range.end; ++number) {
            entries_[static_cast<std::size_t>(number - first_)].delivered = true;
        }
    }
    for (; !entries_.empty() && entries_.front().delivered; entries_.pop(), ++first_) {
        const Command& command = entries_.front().command;
        if (command.kind != Command::Kind::press) {
            continue;
        }
        const Tick applied = std::max(server_tick + 1, first_free_tick(command));
        deadlines_.push({command.ref, command.type, command.tick, applied});
    }
}

/// The server applies the presses of each entity and input in order, one in a tick.
Tick CommandOutbox::first_free_tick(const Command& press) const {
    for (std::size_t index = deadlines_.size(); index-- > 0;) {
        if (const Deadline& last = deadlines_[index];
            last.ref == press.ref && last.type == press.type) {
            return std::max(press.tick, last.applied + 1);
        }
    }
    return press.tick;
}

bool CommandOutbox::may_apply_later(Tick tick, Tick confirmed) const {
    for (std::size_t index = 0; index < deadlines_.size(); ++index) {
        if (deadlines_[index].given == tick && deadlines_[index].applied > confirmed) {
            return true;
        }
    }
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        if (const Command& command = entries_[index].command;
            command.kind == Command::Kind::press && command.tick == tick) {
            return true;
        }
    }
    return false;
}

void CommandOutbox::forget_until(Tick confirmed) {
    while (!deadlines_.empty() && deadlines_.front().applied <= confirmed) {
        deadlines_.pop();
    }
}

} // namespace entangle::client
