#include "transports/udp/socket.hpp"

#include "base/assert.hpp"
#include "transports/udp/private_asio.hpp"
// After Asio, which must include Winsock first.
#include "base/native_socket.hpp"

#ifdef __linux__
#include "transports/udp/datagram_batch.hpp"
#endif

#include <algorithm>
#include <climits>

namespace entangle::udp {
namespace {

using Endpoint = asio::ip::udp::endpoint;

static_assert(std::has_unique_object_representations_v<Address>);

Address to_address(const Endpoint& endpoint) {
    const asio::ip::address ip = endpoint.address();
    const auto v6 = ip.is_v6() ? ip.to_v6() : make_address_v6(asio::ip::v4_mapped, ip.to_v4());
    return {v6.to_bytes(), static_cast<std::uint32_t>(v6.scope_id()), endpoint.port()};
}

/// A socket that serves both families wants IPv4 addresses to stay mapped.
Endpoint to_endpoint(const Address& address, bool keep_mapped = false) {
    const asio::ip::address_v6 v6{address.ip, address.scope};
    const auto port = static_cast<std::uint16_t>(address.port);
    if (v6.is_v4_mapped() && !keep_mapped) {
        return {make_address_v4(asio::ip::v4_mapped, v6), port};
    }
    return {v6, port};
}

bool is_transient(const asio::error_code& error) {
    return error == asio::error::would_block || error == asio::error::try_again ||
           error == asio::error::no_buffer_space;
}

/// Halves the size until the system accepts it: some trim a large request, and others refuse it.
template <typename Option>
void grow_buffer(asio::ip::udp::socket& socket, std::size_t wanted) {
    asio::error_code error;
    for (auto size = static_cast<int>(std::min<std::size_t>(wanted, INT_MAX)); size > 0;
         size /= 2) {
        socket.set_option(Option{size}, error);
        if (!error) {
            return;
        }
    }
}

} // namespace

bool Address::is_loopback() const {
    return to_endpoint(*this).address().is_loopback();
}

Address Address::network() const {
    Address whole{.ip = ip};
    if (to_endpoint(*this).address().is_v6()) {
        std::fill(whole.ip.begin() + 8, whole.ip.end(), 0);
    }
    return whole;
}

std::string Address::text() const {
    return to_endpoint(*this).address().to_string() + " port " + std::to_string(port);
}

std::size_t AddressHash::operator()(const Address& address) const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&address), sizeof address});
}

Result<std::vector<Address>> resolve(const std::string& host, std::uint16_t port) try {
    if (host.empty()) {
        return Error{Cause::invalid_argument, "host is empty"};
    }
    asio::io_context context;
    asio::ip::udp::resolver resolver{context};
    std::vector<Address> addresses;
    for (const auto& entry :
         resolver.resolve(host, std::to_string(port), asio::ip::udp::resolver::numeric_service)) {
        const Address address = to_address(entry.endpoint());
        if (std::ranges::find(addresses, address) == addresses.end()) {
            addresses.push_back(address);
        }
    }
    return addresses;
} catch (const asio::system_error& error) {
    return Error{Cause::unreachable, "cannot resolve '" + host + "': " + error.code().message()};
}

/// The Asio objects of an open socket.
struct Socket::Native {
    asio::io_context context{1};
    asio::ip::udp::socket socket{context};
    bool is_v6 = false;
    bool is_connected = false;
    asio::error_code last_error;
#ifdef __linux__
    /// Null until `start_batching`.
    std::unique_ptr<DatagramBatch<Endpoint>> incoming;
    std::unique_ptr<DatagramBatch<Endpoint>> outgoing;
#endif

    void count_sent(const asio::error_code& error, std::size_t size, UdpStatistics& statistics) {
        if (!error) {
            ++statistics.datagrams_sent;
            statistics.bytes_sent += size;
            return;
        }
        ++statistics.dropped.unsent;
        last_error = is_transient(error) ? last_error : error;
    }

    std::pair<Endpoint, Bytes> receive(DatagramBuffer& buffer, asio::error_code& error) {
#ifdef __linux__
        if (incoming) {
            error.assign(incoming->is_empty() ? incoming->read(socket.native_handle()) : 0,
                         asio::error::get_system_category());
            return error ? std::pair<Endpoint, Bytes>{} : incoming->take();
        }
#endif
        Endpoint from;
        const std::size_t size =
            socket.receive_from(asio::buffer(buffer.data(), buffer.size()), from, 0, error);
        return {from, {buffer.data(), size}};
    }
};

Socket::Socket(UdpStatistics& statistics, std::size_t buffer_bytes)
    : statistics_{statistics}, buffer_bytes_{buffer_bytes} {}

Socket::~Socket() {
    flush();
}

Result<> Socket::open(const Address& address) try {
    auto native = std::make_unique<Native>();
    const Endpoint endpoint = to_endpoint(address);
    native->socket.open(endpoint.protocol());
    base::keep_from_child_processes(native->socket.native_handle());
    native->socket.non_blocking(true);
    native->is_v6 = endpoint.address().is_v6();
    if (native->is_v6 && endpoint.address().is_unspecified()) {
        native->socket.set_option(asio::ip::v6_only{false});
    }
    grow_buffer<asio::socket_base::receive_buffer_size>(native->socket, buffer_bytes_);
    grow_buffer<asio::socket_base::send_buffer_size>(native->socket, buffer_bytes_);
    native_ = std::move(native);
    return {};
} catch (const asio::system_error& error) {
    return Error{Cause::io_failure, "cannot open a UDP socket: " + error.code().message()};
}

Result<> Socket::bind(const Address& local) {
    const Result<> opened = open(local);
    return opened ? bind_open(local) : opened;
}

/// The first socket was bound without the option, so a second server on its port still fails.
Result<> Socket::bind_beside([[maybe_unused]] Socket& first) {
#ifdef __linux__
    asio::error_code error;
    const Address local = to_address(first.native_->socket.local_endpoint(error));
    if (auto opened = open(local); !opened) {
        return opened;
    }
    for (const Socket* each : {&first, this}) {
        const int on = 1;
        if (setsockopt(each->native_->socket.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on,
                       sizeof on) != 0) {
            return base::last_socket_error("cannot share " + local.text() + " among threads");
        }
    }
    return bind_open(local);
#else
    return Error{Cause::io_failure, "this system does not share a port among sockets"};
#endif
}

Result<> Socket::bind_open(const Address& local) {
    asio::error_code error;
    // NOLINTNEXTLINE(bugprone-unused-return-value): with `ASIO_NO_DEPRECATED` there is none.
    native_->socket.bind(to_endpoint(local), error);
    if (error) {
        return Error{error == asio::error::address_in_use ? Cause::address_in_use
                                                          : Cause::io_failure,
                     "cannot listen on " + local.text() + ": " + error.message()};
    }
    return {};
}

Result<> Socket::connect(const Address& remote) {
    if (auto opened = open(remote); !opened) {
        return opened;
    }
    native_->is_connected = true;
    asio::error_code error;
    // NOLINTNEXTLINE(bugprone-unused-return-value): with `ASIO_NO_DEPRECATED` there is none.
    native_->socket.connect(to_endpoint(remote), error);
    if (error) {
        return Error{Cause::unreachable, "cannot reach " + remote.text() + ": " + error.message()};
    }
    return {};
}

void Socket::close() {
    native_.reset();
}

void Socket::start_batching() {
#ifdef __linux__
    if (!native_->incoming) {
        native_->incoming = std::make_unique<DatagramBatch<Endpoint>>();
        native_->outgoing = std::make_unique<DatagramBatch<Endpoint>>();
    }
#endif
}

void Socket::send(const Address& to, Bytes datagram) {
    ENTANGLE_ASSERT(native_ != nullptr, "only an open socket sends");
#ifdef __linux__
    if (native_->outgoing && datagram.size() <= largest_datagram) {
        native_->outgoing->add(to_endpoint(to, native_->is_v6), datagram);
        if (native_->outgoing->is_full()) {
            flush();
        }
        return;
    }
#endif
    const asio::const_buffer bytes{datagram.data(), datagram.size()};
    asio::error_code error;
    // BSD systems refuse a destination on a connected socket.
    const std::size_t sent =
        native_->is_connected
            ? native_->socket.send(bytes, 0, error)
            : native_->socket.send_to(bytes, to_endpoint(to, native_->is_v6), 0, error);
    native_->count_sent(error, sent, statistics_);
}

void Socket::flush() {
#ifdef __linux__
    if (native_ && native_->outgoing) {
        native_->outgoing->write(native_->socket.native_handle(), [&](int error, std::size_t size) {
            native_->count_sent({error, asio::error::get_system_category()}, size, statistics_);
        });
    }
#endif
}

std::optional<Socket::Arrival> Socket::receive(DatagramBuffer& buffer) {
    ENTANGLE_ASSERT(native_ != nullptr, "only an open socket receives");
    asio::error_code error;
    const auto [from, datagram] = native_->receive(buffer, error);
    if (is_transient(error)) {
        return std::nullopt;
    }
    if (error) {
        // An ICMP message about an earlier send, which Windows reports even on a server's socket.
        // Datagrams may wait behind it.
        native_->last_error = error;
        return Arrival{};
    }
    ++statistics_.datagrams_received;
    statistics_.bytes_received += datagram.size();
    statistics_.dropped.malformed += datagram.empty() ? 1U : 0U;
    return Arrival{to_address(from), datagram};
}

std::uint16_t Socket::port() const {
    asio::error_code error;
    return native_->socket.local_endpoint(error).port();
}

std::string Socket::last_error() const {
    return native_->last_error ? native_->last_error.message() : std::string{};
}

} // namespace entangle::udp
