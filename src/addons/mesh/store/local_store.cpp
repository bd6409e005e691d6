#include "addons/mesh/store/local_store.hpp"

namespace entangle {

LocalCoordination::LocalCoordination() : bucket_{std::make_shared<mesh::LocalBucket>()} {}

std::unique_ptr<Coordinator> LocalCoordination::connect() const {
    return std::make_unique<mesh::LocalStore>(bucket_);
}

namespace mesh {

Store::Reply LocalBucket::serve(const Store::Request& request) {
    const std::scoped_lock lock{mutex_};
    Store::Reply reply;
    for (const std::string& key : request.reads) {
        const auto found = entries_.find(key);
        reply.values.push_back(found != entries_.end() ? found->second.value : Buffer{});
    }
    for (const auto& [key, value, expected] : request.writes) {
        Store::Entry& entry = entries_[key];
        if (!expected || *expected == entry.revision) {
            watched_.erase(entry.revision);
            entry = {key, value, ++revision_};
            if (key.starts_with(Store::watched_prefix)) {
                watched_.emplace(revision_, &entry);
            }
        } else if (entry.revision == 0 || entry.value != value) {
            return {Store::Reply::Status::conflict};
        }
        reply.revision = entry.revision;
    }
    return reply;
}

std::vector<Store::Entry> LocalBucket::watched_after(std::uint64_t revision) {
    const std::scoped_lock lock{mutex_};
    std::vector<Store::Entry> newer;
    for (auto entry = watched_.upper_bound(revision); entry != watched_.end(); ++entry) {
        newer.push_back(*entry->second);
    }
    return newer;
}

void LocalStore::work(Time now) {
    now_ = now;
    for (Call& call : calls_) {
        if (call.reply) {
            continue;
        }
        if (call.due > now) {
            return;
        }
        if (!faults.loses_requests) {
            call.reply = bucket_->serve(call.prepare());
        }
        if (faults.loses_requests || faults.loses_replies) {
            call.reply = {Reply::Status::unavailable, "the stand-in for NATS is cut off"};
        }
        call.due = now + faults.delay;
    }
}

void LocalStore::poll(Time now, const std::function<void(const Entry&)>& changed) {
    work(now);
    is_current_ = !faults.loses_replies;
    for (const Entry& entry : is_current_ ? bucket_->watched_after(seen_) : std::vector<Entry>{}) {
        seen_ = entry.revision;
        changed(entry);
    }
    while (!calls_.empty() && calls_.front().reply && calls_.front().due <= now) {
        Call call = std::move(calls_.front());
        calls_.pop_front();
        call.done(*call.reply);
    }
}

} // namespace mesh
} // namespace entangle
