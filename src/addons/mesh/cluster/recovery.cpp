#include "addons/mesh/cluster/recovery.hpp"

#include <numeric>

namespace entangle::mesh {
namespace {

std::uint64_t total_load(const Head& head) {
    return std::accumulate(head.loads.begin(), head.loads.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& cell) { return sum + cell.second; });
}

} // namespace

void Recovery::update(bool is_healthy) {
    if (!is_healthy) {
        healthy_since_ = context_.now;
    }
    if (!is_healthy || is_waiting_ || context_.now < next_try_) {
        return;
    }
    // Nothing here is urgent to the tick, and each look costs a pass over all servers.
    next_try_ = context_.now + std::chrono::milliseconds{50};
    const Roster& roster = context_.roster;
    for (const auto& [run, member] : roster.members()) {
        if (run == context_.self() || is_waiting_) {
            continue;
        }
        if (roster.is_here(run)) {
            if (may_erase(run)) {
                erase(member);
            }
        } else if (member.head.seized_by == context_.self()) {
            load(member.head);
        } else if (may_seize(member)) {
            Head seized = member.head;
            seized.seized_by = context_.self();
            submit({.writes = {{head_key(run), signer_->seal(seized), member.revision}}});
        }
    }
}

bool Recovery::may_seize(const Roster::Member& member) const {
    const Roster& roster = context_.roster;
    const Head& head = member.head;
    const Duration silence = context_.now - std::max(member.seen, healthy_since_);
    if (head.seized_by == RunId::none) {
        const Duration wait = head.is_retired ? Duration{} : context_.expiry();
        return silence >= wait && silence >= wait + turn();
    }
    // Whoever has seized it must be fenced out, with no checkpoint that has merged it. Had one that
    // is erased merged it, this head would have been erased first.
    const Roster::Member* seizer = roster.find(head.seized_by);
    return seizer != nullptr
               ? seizer->head.seized_by != RunId::none && !seizer->head.absorbed.contains(head.run)
               : roster.is_erased(head.seized_by);
}

Duration Recovery::turn() const {
    const auto rank = [](const Head& head) {
        return std::tuple{head.is_draining, total_load(head), head.run};
    };
    const Roster::Member* own = context_.roster.find(context_.self());
    const auto ahead = std::ranges::count_if(context_.roster.members(), [&](const auto& other) {
        return context_.is_open(other.first) && own != nullptr &&
               rank(other.second.head) < rank(own->head);
    });
    return std::min<std::int64_t>(ahead, 4) * context_.settings.lease / 8;
}

bool Recovery::may_erase(RunId run) const {
    const Roster& roster = context_.roster;
    const Roster::Member* own = roster.find(context_.self());
    return own != nullptr && own->head.absorbed.contains(run) &&
           std::ranges::none_of(roster.members(), [&](const auto& other) {
               return other.second.head.seized_by == run && roster.is_here(other.first);
           });
}

void Recovery::submit(Store::Request request, std::function<void(Store::Reply&)> then) {
    is_waiting_ = true;
    store_->submit([request = std::move(request)] { return request; },
                   [this, then = std::move(then)](Store::Reply& reply) {
                       is_waiting_ = false;
                       if (then && reply.status == Store::Reply::Status::done) {
                           then(reply);
                       }
                   });
}

void Recovery::load(const Head& head) {
    Store::Request request;
    for (std::uint32_t chunk = 0; chunk < head.chunks; ++chunk) {
        request.reads.push_back(chunk_key(head.run, head.checkpoint, chunk));
    }
    submit(std::move(request), [this, head](const Store::Reply& reply) {
        if (const Result<> merged = merge(head, reply.values); !merged) {
            next_try_ = context_.now + context_.settings.lease / 2;
            if (warned_.insert(head.run).second) {
                context_.warn("cannot take the place of server '" + head.name +
                              "', and will go on trying: " + merged.error().message);
            }
        }
    });
}

Result<> Recovery::merge(const Head& head, const std::vector<Buffer>& chunks) {
    Buffer bytes;
    for (const Buffer& chunk : chunks) {
        bytes.insert(bytes.end(), chunk.begin(), chunk.end());
    }
    std::optional<Checkpoint> checkpoint;
    if (head.run == RunId::genesis) {
        checkpoint.emplace();
    } else if (signer_->verifies(bytes, head.digest)) {
        checkpoint = base::unpacked<Checkpoint>(bytes);
    }
    if (!checkpoint) {
        return Error{Cause::bad_data, "its checkpoint in NATS is damaged or incomplete"};
    }
    if (Result<> merged = merge_(head, *checkpoint); !merged) {
        return merged;
    }
    for (const RunId earlier : head.absorbed) {
        context_.roster.set_absorbed(earlier, true);
    }
    context_.roster.set_absorbed(head.run, true);
    if (!head.is_retired) {
        ++count_;
        context_.warn("has taken the place of server '" + head.name + "', whose lease ran out");
    }
    return {};
}

void Recovery::erase(const Roster::Member& member) {
    const Head& head = member.head;
    Store::Request request{.writes = {{head_key(head.run), {}, member.revision}}};
    for (std::uint32_t chunk = 0; chunk < head.most_chunks; ++chunk) {
        request.writes.push_back({chunk_key(head.run, 0, chunk), {}});
        request.writes.push_back({chunk_key(head.run, 1, chunk), {}});
    }
    submit(std::move(request));
}

void Recovery::forget_unused(const std::set<RunId>& in_use) {
    Roster& roster = context_.roster;
    for (const RunId run : std::set{roster.absorbed()}) {
        const bool is_named = in_use.contains(run) || !roster.is_erased(run) ||
                              std::ranges::any_of(roster.members(), [&](const auto& other) {
                                  return other.second.head.owes.contains(run);
                              });
        Time& last = last_named_.try_emplace(run, context_.now).first->second;
        last = is_named ? context_.now : std::max(last, healthy_since_);
        if (context_.now - last > std::chrono::minutes{1}) {
            roster.set_absorbed(run, false);
            last_named_.erase(run);
        }
    }
}

} // namespace entangle::mesh
