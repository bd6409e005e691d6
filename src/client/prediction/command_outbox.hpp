#pragma once

#include "client/types.hpp"
#include "protocol/inputs.hpp"

namespace entangle::client {

/// A client's commands, each repeated in every payload that has room until one of those arrives.
class CommandOutbox {
public:
    /// `input` is that of a press.
    void add(const Command& command, const schema::Value& input = {});
    /// Has each later `add` go to `other` too, unless that is null. Returns the next one's number.
    std::uint64_t copy_to(CommandOutbox* other) {
        copy_ = other;
        return first_ + entries_.size();
    }

    /// Writes the commands never sent and then repeats, up to `max_bits` but at least one. Returns
    /// a mark for `delivered`, or 0 if there were none.
    std::uint64_t write(wire::BitWriter& out, std::size_t max_bits);
    /// The payload with this mark has arrived, as a packet of `server_tick` has told.
    void delivered(std::uint64_t mark, Tick server_tick);

    /// Whether the server may still have to apply a press that was given for `tick`, after it has
    /// stepped `confirmed`.
    [[nodiscard]] bool may_apply_later(Tick tick, Tick confirmed) const;
    /// Forgets the presses that the server has certainly applied by then.
    void forget_until(Tick confirmed);
    /// The commands that the server is not known to have.
    [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
    struct Entry {
        Command command;
        schema::Value input;
        bool delivered = false;
    };

    /// The numbers from `first` up to `end`.
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t end = 0;
    };

    /// A press that the server has, and the tick by which it will have applied it.
    struct Deadline {
        NetRef ref;
        const schema::Type* type = nullptr;
        Tick given{};
        Tick applied{};
    };

    [[nodiscard]] Tick first_free_tick(const Command& press) const;
    /// Writes the range's undelivered commands while they fit, and returns how far it got.
    Range write_range(wire::BitWriter& out, Range range, std::size_t max_bits,
                      std::optional<std::uint64_t>& previous) const;

    /// The number of the first of `entries_`, of the first never sent, and of the next to repeat.
    std::uint64_t first_ = 0;
    std::uint64_t unsent_ = 0;
    std::uint64_t repeat_ = 0;
    /// The commands before this one that are not known to have arrived were lost.
    std::uint64_t overtaken_ = 0;
    base::Ring<Entry> entries_;
    /// What each payload held, from the one whose mark is `first_mark_` on.
    base::Ring<std::array<Range, 2>> payloads_;
    std::uint64_t first_mark_ = 1;
    base::Ring<Deadline> deadlines_;
    CommandOutbox* copy_ = nullptr;
};

} // namespace entangle::client
