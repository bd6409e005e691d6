#pragma once

#include <entangle/transport.hpp>

#include <vector>

namespace entangle::udp {

/// What passes between the game's thread and a transport's, in order. It keeps its memory.
class NoticeList {
public:
    enum class Kind : std::uint8_t { connected, datagram, ended };

    /// `bytes` are the datagram, or the message of the `cause` for which a peer has ended.
    struct Notice {
        Kind kind{};
        PeerId peer{};
        Bytes bytes;
        Cause cause{};
    };

    void add(const Notice& notice) {
        entries_.push_back({notice.peer, static_cast<std::uint32_t>(notice.bytes.size()),
                            notice.kind, notice.cause});
        bytes_.insert(bytes_.end(), notice.bytes.begin(), notice.bytes.end());
    }

    /// Moves all of another list to the end of this one.
    void take(NoticeList& other) {
        if (entries_.empty()) {
            std::swap(*this, other);
            return;
        }
        entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
        bytes_.insert(bytes_.end(), other.bytes_.begin(), other.bytes_.end());
        other.clear();
    }

    /// Visits each notice, and empties the list.
    void drain(const auto& visit) {
        for (Bytes rest{bytes_}; const Entry& entry : entries_) {
            visit(Notice{entry.kind, entry.peer, rest.first(entry.size), entry.cause});
            rest = rest.subspan(entry.size);
        }
        clear();
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::size_t bytes_held() const {
        return bytes_.size() + entries_.size() * sizeof(Entry);
    }

private:
    struct Entry {
        PeerId peer{};
        std::uint32_t size = 0;
        Kind kind{};
        Cause cause{};
    };

    void clear() {
        entries_.clear();
        bytes_.clear();
    }

    std::vector<Entry> entries_;
    std::vector<std::byte> bytes_;
};

} // namespace entangle::udp
