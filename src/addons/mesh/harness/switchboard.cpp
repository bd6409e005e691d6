#include "addons/mesh/harness/switchboard.hpp"

namespace entangle::mesh {

struct Switchboard::Site {
    Site(std::string own_name, const Blocked* others)
        : name{std::move(own_name)}, blocked{others} {}

    [[nodiscard]] bool blocks(const Site& other) const {
        return blocked != nullptr && blocked->contains(other.name);
    }

    std::string name;
    const Blocked* blocked;
    bool is_alive = true;
    MemoryNetwork network;
};

class Switchboard::End final : public Transport, TransportListener {
public:
    /// `home` is null for a player's.
    End(Switchboard& board, std::shared_ptr<Site> home, std::optional<std::string> address)
        : board_{&board}, home_{std::move(home)}, address_{std::move(address)} {}

    void cut() {
        home_->is_alive = false;
        home_->blocked = nullptr;
    }

    void connect() override {
        const auto found = board_->sites_.find(address_.value());
        line_.reset();
        remote_ = found != board_->sites_.end() ? found->second : nullptr;
        // Two networks may give out the same id.
        id_offset_ += std::uint64_t{1} << 32U;
        if (remote_) {
            line_ = remote_->network.client();
            line_->connect();
        }
    }
    void poll(Time now, TransportListener& listener) override {
        listener_ = &listener;
        if (Transport* end = inner()) {
            end->poll(now, *this);
        }
    }
    void send(PeerId peer, Bytes datagram) override {
        if (is_open()) {
            inner()->send(PeerId{to_number(peer) - id_offset_}, datagram);
        }
    }
    void close(PeerId peer) override {
        if (is_open()) {
            inner()->close(PeerId{to_number(peer) - id_offset_});
        }
    }
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }
    Result<std::unique_ptr<Transport>> transport_to(const std::string& address) override {
        return {std::make_unique<End>(*board_, home_, address)};
    }

private:
    [[nodiscard]] Transport* inner() const {
        return address_ ? line_.get() : &home_->network.server();
    }
    [[nodiscard]] bool is_open() const {
        const bool is_blocked =
            home_ && remote_ && (home_->blocks(*remote_) || remote_->blocks(*home_));
        return inner() != nullptr && (!home_ || home_->is_alive) &&
               (!remote_ || remote_->is_alive) && !is_blocked;
    }

    void connected(PeerId peer) override {
        listener_->connected(PeerId{to_number(peer) + id_offset_});
    }
    void received(PeerId peer, Bytes datagram) override {
        if (is_open()) {
            listener_->received(PeerId{to_number(peer) + id_offset_}, datagram);
        }
    }
    void disconnected(PeerId peer, const Error& reason) override {
        if (is_open()) {
            listener_->disconnected(PeerId{to_number(peer) + id_offset_}, reason);
        }
    }

    Switchboard* board_;
    std::shared_ptr<Site> home_;
    /// Not set for the end that a server listens on.
    std::optional<std::string> address_;
    std::shared_ptr<Site> remote_;
    std::unique_ptr<Transport> line_;
    std::uint64_t id_offset_ = 0;
    TransportListener* listener_ = nullptr;
};

std::unique_ptr<Transport> Switchboard::listen(const std::string& address, const std::string& name,
                                               const Blocked* blocked) {
    return std::make_unique<End>(*this, sites_[address] = std::make_shared<Site>(name, blocked),
                                 std::nullopt);
}

std::unique_ptr<Transport> Switchboard::dial(const std::string& address) {
    return std::make_unique<End>(*this, nullptr, address);
}

void Switchboard::cut(Transport& listening) {
    static_cast<End&>(listening).cut();
}

} // namespace entangle::mesh
