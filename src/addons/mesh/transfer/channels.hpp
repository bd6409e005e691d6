#pragma once

#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// Passes items from this server's checkpoints into other servers', exactly once and in order.
///
/// An item leaves only when it is in a checkpoint of its sender, and stays in those until it is in
/// one of its receiver. The receiver's checkpoint counts the items, and so tells a repeat.
class Channels {
public:
    enum class Verdict : std::uint8_t { taken, early, failed };

    Channels(const Context& context, Links& links) : context_{context}, links_{&links} {}

    /// It leaves after the next checkpoint.
    void send(RunId to, const Item& item);
    void take(ItemNote note);
    void take(const Confirmation& confirmation);
    void link_broken(RunId to);
    /// Sends what is due.
    void update();
    /// Offers the items that are next. One that is early is offered again at the next call, and one
    /// that has failed after a second. Other routes go on meanwhile.
    void deliver(const std::function<Verdict(Item&)>& accept);

    /// For a checkpoint. Call `committed` once that is written.
    [[nodiscard]] ChannelsRecord record();
    void committed();
    /// Goes on with a dead run's routes.
    void merge(ChannelsRecord dead);

    /// The runs to which items are under way.
    [[nodiscard]] std::set<RunId> owed() const;
    /// Adds the dead runs that this server still speaks for.
    void list_senders(std::set<RunId>& runs) const;
    [[nodiscard]] std::size_t unconfirmed() const;
    /// Whether any item has waited for this long.
    [[nodiscard]] bool is_stalled(Duration span) const;

private:
    struct Outgoing {
        ChannelsRecord::Queue queue;
        /// The ends of the items that are in the checkpoint under way, in one that is written, and
        /// on the link.
        std::uint64_t recorded = 0;
        std::uint64_t released = 0;
        std::uint64_t sent = 0;
        RunId sent_to{};
        Time last_sent{};
        Time last_progress{};
    };

    struct Incoming {
        std::uint64_t taken = 0;
        std::uint64_t recorded = 0;
        std::uint64_t committed = 0;
        std::map<std::uint64_t, Item> waiting{};
        Time next_try = Time::min();
        /// Since when nobody speaks for the sender.
        std::optional<Time> orphaned{};
    };

    void confirm(Route route, const Incoming& incoming);
    void forget_finished();

    Context context_;
    Links* links_;
    std::map<Route, Outgoing> outgoing_;
    std::map<Route, Incoming> incoming_;
};

} // namespace entangle::mesh
