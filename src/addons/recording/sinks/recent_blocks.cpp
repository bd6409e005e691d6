#include "addons/recording/sinks/recent_blocks.hpp"

#include <algorithm>

namespace entangle::recording {
namespace {

bool is_keyframe(const Block& block) {
    return block.header.kind == BlockKind::keyframe;
}

} // namespace

void RecentBlocks::push(Block block) {
    if (block.header.kind == BlockKind::schema) {
        schema_ = std::move(block);
        blocks_.clear();
        bytes_ = since_keyframe_ = 0;
        return;
    }
    bytes_ += block.raw.size();
    since_keyframe_ = is_keyframe(block) ? 0 : since_keyframe_ + block.raw.size();
    blocks_.push_back(std::move(block));
    drop_old();
}

void RecentBlocks::drop_old() {
    for (;;) {
        const auto next = std::find_if(blocks_.begin() + 1, blocks_.end(), is_keyframe);
        if (next == blocks_.end() ||
            (bytes_ <= max_bytes_ &&
             static_cast<double>(blocks_.back().header.last - next->header.last) < ticks_)) {
            return;
        }
        client_ = NumberReader{std::prev(next)->raw}.uint32();
        for (const Block& dropped : std::ranges::subrange{blocks_.begin(), next}) {
            bytes_ -= dropped.raw.size();
        }
        blocks_.erase(blocks_.begin(), next);
    }
}

Result<Buffer> RecentBlocks::clip(const Block& unfinished) const {
    if (blocks_.empty() && unfinished.raw.empty()) {
        return Error{Cause::not_permitted, "nothing has been recorded yet"};
    }
    std::vector<const Block*> all{&schema_};
    for (const Block& block : blocks_) {
        all.push_back(&block);
    }
    // A file starts with a snapshot that spawns everything, which is what a keyframe is.
    Block opening;
    if (!blocks_.empty() && is_keyframe(blocks_.front())) {
        opening.header = blocks_.front().header;
        opening.header.kind = BlockKind::snapshots;
        put_number(opening.raw, client_);
        put_number(opening.raw, 0);
        opening.raw.insert(opening.raw.end(), blocks_.front().raw.begin(),
                           blocks_.front().raw.end());
        all[1] = &opening;
    }
    all.insert(all.end(), unfinished.raw.empty() ? 0 : 1, &unfinished);
    const Block end{{.kind = BlockKind::end}};
    all.push_back(&end);

    Buffer file;
    for (const Block* block : all) {
        const Result<Buffer> packed = pack(*block, file.size());
        if (!packed) {
            return packed;
        }
        file.insert(file.end(), packed->begin(), packed->end());
    }
    return file;
}

} // namespace entangle::recording
