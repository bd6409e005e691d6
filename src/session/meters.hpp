#pragma once

#include <memory>
#include <vector>

namespace entangle::session {

class Meter;
struct WrittenPacket;

/// The meters on one client, usually none. Their handles keep them alive.
class Meters {
public:
    /// A meter that is added before the first packet also counts the handshake so far.
    void add(const std::shared_ptr<Meter>& meter, bool before_first_packet);
    [[nodiscard]] bool empty() const { return meters_.empty(); }

    void count_handshake(std::size_t bytes);
    void measure(const WrittenPacket& packet);

private:
    std::vector<std::weak_ptr<Meter>> meters_;
    std::uint32_t handshake_bytes_ = 0;
    std::uint32_t handshake_datagrams_ = 0;
};

} // namespace entangle::session
