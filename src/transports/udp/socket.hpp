#pragma once

#include <entangle/udp.hpp>

#include <array>
#include <optional>
#include <vector>

namespace entangle::udp {

/// With IP and UDP headers, a payload of this size fits the 1,280 bytes of every IPv6 path.
inline constexpr std::size_t safe_datagram_size = 1200;
/// The largest UDP payload that is sent or read.
inline constexpr std::size_t largest_datagram = 16'384;
/// One byte longer than the largest datagram, because sockets silently cut a datagram to fit.
using DatagramBuffer = std::array<std::byte, largest_datagram + 1>;

/// An IP address and port. IPv4 is held in its IPv6-mapped form.
struct Address {
    std::array<unsigned char, 16> ip{};
    std::uint32_t scope = 0;
    /// Wider than needed, so that the struct has no padding and its bytes can be hashed.
    std::uint32_t port = 0;

    bool operator==(const Address&) const = default;
    [[nodiscard]] bool is_loopback() const;
    /// What one subscriber controls: an IPv4 address or an IPv6 /64, with any port.
    [[nodiscard]] Address network() const;
    [[nodiscard]] std::string text() const;
};

struct AddressHash {
    std::size_t operator()(const Address& address) const;
};

/// Returns at least one address, or fails. Blocks while a name is looked up.
Result<std::vector<Address>> resolve(const std::string& host, std::uint16_t port);

/// A non-blocking UDP socket that counts its traffic. Only its source file sees Asio.
class Socket {
public:
    struct Arrival {
        Address from;
        Bytes datagram;
    };

    Socket(UdpStatistics& statistics, std::size_t buffer_bytes);
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;
    ~Socket();

#ifdef __linux__
    /// Whether the system spreads the clients of one port over several sockets.
    static constexpr bool can_share_port = true;
#else
    static constexpr bool can_share_port = false;
#endif

    Result<> bind(const Address& local);
    /// Binds to the port that another socket has, and from now on gets a share of its clients.
    Result<> bind_beside(Socket& first);
    /// Opens a new socket that hears only `remote`.
    Result<> connect(const Address& remote);
    void close();

    /// From now on, several datagrams may go in one system call. Those that are sent may then wait
    /// for `flush`.
    void start_batching();
    void send(const Address& to, Bytes datagram);
    void flush();
    /// Returns nothing once the socket is empty, and an empty datagram for an error of the system.
    /// The bytes are valid until the next call, and need not be in the buffer.
    std::optional<Arrival> receive(DatagramBuffer& buffer);

    [[nodiscard]] std::uint16_t port() const;
    /// Why the system thinks the remote end unreachable; empty if no error was reported.
    [[nodiscard]] std::string last_error() const;

private:
    struct Native;
    Result<> open(const Address& address);
    Result<> bind_open(const Address& local);

    UdpStatistics& statistics_;
    std::size_t buffer_bytes_;
    std::unique_ptr<Native> native_;
};

} // namespace entangle::udp
