#include "addons/mesh/cluster/checkpointer.hpp"

#include "mapping/loss_list.hpp"

namespace entangle::mesh {

/// The chunks go to the keys that the present head does not point to, so the head's write alone
/// decides whether the checkpoint counts.
const Store::Request& Checkpointer::Draft::request() {
    if (!world) {
        return made;
    }
    EncodedSave encoded = std::exchange(world, std::nullopt)->encode();
    checkpoint.cargo.archive = std::move(encoded.bytes);
    losses = std::move(encoded.losses);
    const Buffer bytes = base::packed(std::exchange(checkpoint, {}));
    for (Bytes rest = bytes; !rest.empty(); ++head.chunks) {
        const Bytes chunk = rest.first(std::min(rest.size(), Store::max_value_bytes));
        made.writes.push_back(
            {chunk_key(head.run, head.checkpoint, head.chunks), {chunk.begin(), chunk.end()}});
        rest = rest.subspan(chunk.size());
    }
    head.most_chunks = std::max(head.most_chunks, head.chunks);
    head.digest = signer.sign(bytes);
    made.writes.push_back({head_key(head.run), signer.seal(head), expected});
    return made;
}

void Checkpointer::write(Head head, Checkpoint checkpoint, Save world, std::function<void()> then) {
    ENTANGLE_ASSERT(!pending_, "a checkpoint is made only once the last has been written");
    head.checkpoint = count_ + 1;
    head.most_chunks = most_chunks_;
    pending_ = std::make_shared<Draft>(
        Draft{signer_, std::move(head), std::move(checkpoint), std::move(world), revision_});
    then_ = std::move(then);
    submit_at_ = made_ = context_.now;
    // Half a tick early, so that rounding does not make each interval a tick longer.
    next_ = made_ + context_.settings.checkpoint_interval - context_.host.rate.span_of(1) / 2;
    update();
}

void Checkpointer::update() {
    if (submit_at_ && context_.now >= *submit_at_) {
        submit_at_.reset();
        store_->submit([draft = pending_] { return draft->request(); },
                       [this](const Store::Reply& reply) { take(reply); });
    }
}

void Checkpointer::take(const Store::Reply& reply) {
    if (reply.status == Store::Reply::Status::conflict) {
        is_fenced_ = true;
        return;
    }
    if (reply.status == Store::Reply::Status::unavailable) {
        if (std::exchange(trouble_, reply.why).empty()) {
            context_.warn("cannot write its checkpoint, and goes on until its lease runs out: " +
                          reply.why);
        }
        submit_at_ = context_.now + std::chrono::milliseconds{50};
        return;
    }
    const std::shared_ptr<Draft> draft = std::exchange(pending_, nullptr);
    trouble_.clear();
    revision_ = reply.revision;
    most_chunks_ = draft->head.most_chunks;
    lease_end_ = made_ + context_.settings.lease;
    ++count_;
    for (const Store::Write& write : draft->made.writes) {
        bytes_ += write.value.size();
    }
    if (!draft->losses.empty()) {
        context_.host.warnings.once(this, nullptr, [&] {
            return "a checkpoint has lost something: " + mapping::summarise(draft->losses);
        });
    }
    std::exchange(then_, {})();
}

} // namespace entangle::mesh
