#include "addons/mesh/node.hpp"

#include "addons/mesh/transfer/cargo.hpp"

namespace entangle::mesh {
namespace {

/// How long a server remembers where an entity or a client has gone.
constexpr Duration forward_span = std::chrono::seconds{30};

template <typename... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// The letters of another patch cannot be read. Their batches stay, so that receipts still come.
std::size_t drop_messages(Checkpoint& checkpoint) {
    std::size_t count = 0;
    for (auto& [key, following] : checkpoint.post.awaited) {
        count += std::exchange(following, {}).size();
    }
    for (Letters& letters : checkpoint.post.held) {
        count += std::exchange(letters.messages, {}).size();
    }
    for (auto& [route, queue] : checkpoint.channels.outgoing) {
        for (Buffer& bytes : queue.items) {
            std::optional<Item> item = base::unpacked<Item>(bytes);
            auto* receipt = item ? std::get_if<Receipt>(&*item) : nullptr;
            if (auto* letters = receipt != nullptr ? &receipt->letters
                                : item             ? std::get_if<Letters>(&*item)
                                                   : nullptr) {
                count += std::exchange(letters->messages, {}).size();
                bytes = base::packed(*item);
            }
        }
    }
    return count;
}

} // namespace

bool Node::begin_update(Time now) {
    now_ = now;
    host_->scopes.sending().finish();
    if (state_ != MeshState::ended) {
        store_->poll(now, [&](const Store::Entry& entry) { roster_.take(entry, now_); });
    }
    if (state_ == MeshState::ended || !join()) {
        return false;
    }
    checkpointer_.update();
    follow_lease();
    if (state_ == MeshState::ended) {
        return false;
    }
    cells_.update();
    links_.poll();
    recovery_.update(is_stepping() && checkpointer_.trouble().empty() && store_->is_current());
    admission_.renew_ids();
    if (may_checkpoint()) {
        if (is_stepping()) {
            survey();
        }
        checkpoint();
    }
    channels_.update();
    travellers_.update();
    links_.flush();
    has_finished_ = drained_since_ && (has_finished_ || is_at_snapshot());
    const bool goes_on = is_stepping() && !has_finished_;
    has_stepped_ &= !goes_on;
    return goes_on;
}

/// A hand-off follows a snapshot, from which the next server has ghosts of what has just spawned.
/// Late updates may miss every snapshot's tick, and must not cost the lease.
bool Node::may_checkpoint() const {
    return checkpointer_.is_due() && !head_.is_retired &&
           (!is_stepping() || (has_stepped_ && (is_at_snapshot() || checkpointer_.is_overdue())));
}

void Node::before_step() {
    has_stepped_ = true;
    receiver_.apply_due();
    channels_.deliver([&](Item& item) {
        return std::visit(Overloaded{[&](Handoff& handoff) {
                                         host_->scopes.sending().finish();
                                         return handoffs_.take(handoff);
                                     },
                                     [&](auto& mail) {
                                         post_.take(std::move(mail));
                                         return Channels::Verdict::taken;
                                     }},
                          item);
    });
    travellers_.kicks.update();
    travellers_.residents.stepped();
    ghosts_.update();
    relay_.queue_due();
    post_.update(true);
}

void Node::after_capture() {
    sender_.send_snapshot();
    ghosts_.restore_written();
}

void Node::end_update(Time /*now*/) {
    links_.flush();
}

/// One write makes all of it true together: that the entities which have just been handed off are
/// gone, that letters have been sent, and the state of the game that goes with both.
void Node::checkpoint() {
    Save world = context_.server.save().value();
    post_.update(false);
    forget_old();
    clock_.steer();
    Checkpoint checkpoint;
    checkpoint.signature = host_->entities.catalog().signature;
    checkpoint.cargo.ties = ties_of(context_, nullptr);
    checkpoint.clients = travellers_.residents.records();
    checkpoint.channels = channels_.record();
    checkpoint.post = post_.record();
    host_->authority_messages.set_backlog(post_.waiting_bytes());
    checkpoint.forwards = forwards_;
    head_.absorbed = roster_.absorbed();
    head_.owes = channels_.owed();
    head_.claims = claims_.review(head_.is_draining);
    checkpointer_.write(head_, std::move(checkpoint), std::move(world), [this] {
        channels_.committed();
        travellers_.redirects.committed();
        if (head_.is_retired) {
            end({});
        }
    });
}

void Node::survey() {
    host_->lifecycle.commit();
    std::optional<RunId> heir;
    if (head_.is_draining) {
        std::map<RunId, std::uint64_t> loads = claims_.server_loads();
        loads.erase(context_.self());
        const auto lightest =
            std::ranges::min_element(loads, {}, [](const auto& each) { return each.second; });
        heir = lightest != loads.end() ? lightest->first : RunId::none;
    }
    parties_.update();
    travellers_.absent_owners.update();
    Survey survey{context_, cells_, locator_, parties_, ghosts_, travellers_, heir};
    head_.loads = std::move(survey.loads);
    head_.watched = std::move(survey.watched);
    handoffs_.send(survey.moves, head_.is_draining);
    travellers_.release_syncs();
    seats_.send();

    const bool is_empty =
        survey.entities == 0 && host_->sessions.all().empty() && head_.claims.empty();
    const bool is_last = std::ranges::all_of(roster_.members(), [&](const auto& member) {
        return member.first == context_.self() || member.second.head.is_over() ||
               member.second.head.is_draining;
    });
    drained_since_ = head_.is_draining && (is_empty || is_last)
                         ? std::optional{drained_since_.value_or(now_)}
                         : std::nullopt;
    // The others stop listening once they hear that it has retired.
    head_.is_retired = drained_since_ && has_finished_ && !recovery_.is_busy() &&
                       (links_.is_drained() || now_ - *drained_since_ > settings_.lease);
}

Result<> Node::merge(const Head& dead, Checkpoint& checkpoint) {
    if (head_.is_retired) {
        return Error{Cause::closed, "this server has retired"};
    }
    if (Result<> recovered = handoffs_.recover(checkpoint); !recovered) {
        return recovered;
    }
    if (const std::size_t dropped = checkpoint.signature != host_->entities.catalog().signature
                                        ? drop_messages(checkpoint)
                                        : 0) {
        context_.warn("has dropped " + std::to_string(dropped) + " messages of another patch");
    }
    channels_.merge(std::move(checkpoint.channels));
    post_.merge(std::move(checkpoint.post));
    claims_.inherit(dead);
    if (dead.run == RunId::genesis && settings_.populate) {
        settings_.populate(context_.server);
    }
    checkpointer_.hurry();
    return {};
}

void Node::forget_old() {
    if (!channels_.is_stalled(forward_span / 6)) {
        const Tick oldest = context_.tick() - context_.ticks_in(forward_span);
        const auto is_old = [&](const auto& entry) { return entry.second.tick < oldest; };
        std::erase_if(forwards_.entities, is_old);
        std::erase_if(forwards_.clients, is_old);
    }
    std::set<RunId> in_use = channels_.owed();
    channels_.list_senders(in_use);
    post_.list_origins(in_use);
    recovery_.forget_unused(in_use);
}

void Node::received(RunId from, Bytes message) {
    if (message.front() == std::byte{to_number(Topic::ghosts)}) {
        receiver_.take(from, message.subspan(1));
    } else if (std::optional<Note> note = base::unpacked<Note>(message.subspan(1))) {
        std::visit(
            Overloaded{
                [&](ItemNote& item) { channels_.take(std::move(item)); },
                [&](Confirmation& confirmation) { channels_.take(confirmation); },
                [&](Expect& expect) { travellers_.take(from, expect); },
                [&](Expecting& expecting) { travellers_.redirects.take(from, expecting); },
                [&](Query& query) { post_.take(from, query); },
                [&](Answer& answer) { post_.take(from, answer); },
                [&](Kick& kick) { travellers_.kicks.take(kick); },
                [&](RollCall& call) { travellers_.absent_owners.take(from, std::move(call)); },
                [&](Relayed& relayed) { relay_.take(from, std::move(relayed)); }},
            *note);
    }
}

void Node::link_to_broken(RunId to) {
    seats_.forget(to);
    channels_.link_broken(to);
}

// The rest is how a server comes and goes, and what it says of itself.

Node::Node(Server& server, std::unique_ptr<Store> store, Transport& peers, MeshSettings settings)
    : settings_{std::move(settings)},
      head_{.name = settings_.name,
            .address = settings_.address,
            .peer_address = settings_.peer_address},
      host_{&detail::host_of(server)},
      context_{server, *host_, settings_, roster_, now_},
      store_{std::move(store)},
      links_{context_, signer_, peers, *this} {
    ENTANGLE_ASSERT(host_->partner == nullptr, "a server is in one mesh at most");
    host_->partner = this;
    host_->messages.set_relay(&relay_);
    host_->sessions.set_ids(1, 1);
    if (const Result<> ready = prepare(*host_, settings_); !ready) {
        end(ready.error());
    }
}

Node::~Node() {
    host_->scopes.sending().finish();
    end({});
    host_->messages.set_relay(nullptr);
    host_->partner = nullptr;
}

bool Node::join() {
    if (head_.run != RunId::none) {
        return true;
    }
    if (roster_.self() == RunId::none) {
        if (const Result<> joining = admission_.join(); !joining) {
            end(joining.error());
        }
        return false;
    }
    head_.run = roster_.self();
    host_->lifecycle.set_run_number(admission_.world().lineage);
    clock_.start(admission_.world().origin);
    return true;
}

void Node::follow_lease() {
    if (checkpointer_.is_fenced() || (roster_.is_over(head_.run) && !head_.is_retired)) {
        end({Cause::timed_out, "another server has taken its place, since its lease ran out"});
    } else if (now_ < checkpointer_.lease_end()) {
        if (state_ == MeshState::suspended) {
            context_.warn("has renewed its lease, and goes on");
        }
        state_ = head_.is_draining ? MeshState::draining : MeshState::active;
    } else if (is_stepping()) {
        state_ = MeshState::suspended;
        context_.warn("has stopped stepping, since its lease has run out");
    }
}

void Node::drain() {
    if (state_ == MeshState::ended || std::exchange(head_.is_draining, true)) {
        return;
    }
    host_->scopes.sending().finish();
    host_->sessions.start_draining({Cause::server_stopped, "the server is draining"});
    checkpointer_.hurry();
    if (head_.run == RunId::none) {
        end({});
    }
}

/// The clients are told nothing, so that they look for the server that takes this one's place.
void Node::end(const Error& why) {
    if (std::exchange(state_, MeshState::ended) == MeshState::ended) {
        return;
    }
    if (!why.message.empty()) {
        context_.warn((head_.run == RunId::none ? "is refused: " : "has ended: ") + why.message);
        error_ = {why.cause, "server '" + settings_.name + "': " + why.message};
    }
    while (!host_->sessions.all().empty()) {
        host_->sessions.drop(*host_->sessions.all().back());
    }
    host_->transport.flush();
}

MeshStatus Node::status() const {
    MeshStatus status{settings_.name, state_, settings_.grid};
    std::map<RunId, std::size_t> places;
    for (const auto& [run, member] : roster_.members()) {
        if (!member.head.is_over()) {
            places[run] = status.members.size();
            status.members.push_back(
                {member.head.name, now_ - member.seen > settings_.lease ? MeshState::suspended
                                   : member.head.is_draining            ? MeshState::draining
                                                                        : MeshState::active});
            for (const auto& [cell, load] : member.head.loads) {
                status.members.back().load += load;
            }
        }
    }
    for (std::uint32_t cell = 0; cell < cells_.size(); ++cell) {
        if (const auto place = places.find(cells_[CellId{cell}].owner); place != places.end()) {
            status.members[place->second].cells.push_back(CellId{cell});
        }
    }
    status.ghosts = ghosts_.size();
    status.entities = context_.registry().storage<Replicated>().size() - status.ghosts;
    handoffs_.describe(status);
    status.recoveries = recovery_.count();
    status.checkpoints = checkpointer_.count();
    status.checkpoint_bytes = checkpointer_.bytes();
    status.bytes_to_servers = links_.bytes_sent();
    status.unconfirmed = channels_.unconfirmed();
    return status;
}

Whereabouts Node::whereabouts(NetRef ref) const {
    const entt::entity entity = host_->entities.directory().resolve(ref);
    if (const GhostTable::Entry* ghost = ghosts_.find(entity)) {
        return {context_.name_of(ghost->source), ghost->is_in_transit,
                !ghost->is_in_transit && links_.is_silent(ghost->source)};
    }
    return {entity != entt::null ? settings_.name : std::string{}};
}

} // namespace entangle::mesh
