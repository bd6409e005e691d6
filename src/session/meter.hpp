#pragma once

#include "connection/connection.hpp"
#include "replication/itemiser.hpp"

#include <map>

namespace entangle::session {

/// A packet that has just been written, while all that it was written from is unchanged.
struct WrittenPacket {
    Bytes bytes;
    /// As the writer counted it.
    std::size_t padding_bits = 0;
    const replication::View* view = nullptr;
    const connection::Connection* connection = nullptr;
};

/// Books every bit of one client's datagrams to what it was for.
class Meter {
public:
    /// The store is read only while a packet is measured.
    Meter(Schema schema, const replication::Store& store);
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;
    ~Meter() = default;

    void count_handshake(std::size_t bytes, std::size_t datagrams);
    void measure(const WrittenPacket& packet);
    [[nodiscard]] Traffic read() const;

private:
    void itemise_new_transfers(const WrittenPacket& packet);
    void book_fragment(const connection::Fragment& fragment, wire::BitReader content,
                       const connection::Outbox& outbox);
    void book_transfer(const connection::Fragment& fragment, std::optional<std::uint32_t> number);

    Schema schema_;
    const replication::Store* store_;
    replication::Ledger ledger_{detail::catalog_of(schema_)};
    replication::Itemiser itemiser_{*store_, ledger_};
    std::uint64_t bytes_ = 0;
    std::uint64_t datagrams_ = 0;
    std::vector<replication::Expense> expenses_;
    /// By message number. Their pieces leave later, when the store has moved on.
    std::map<std::uint32_t, std::vector<replication::Expense>> transfers_;
};

} // namespace entangle::session
