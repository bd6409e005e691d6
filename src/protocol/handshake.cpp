#include "protocol/handshake.hpp"

#include "connection/connection.hpp"

namespace entangle::protocol {
namespace {

constexpr std::uint64_t join_magic = 0x4C'47'4E'45;
constexpr int farewell_copies = 3;

void put(wire::BitWriter& out, const ResumeToken& token) {
    out.put(to_number(token.client), 32);
    for (const std::uint32_t word : token.secret) {
        out.put(word, 32);
    }
}

ResumeToken get_token(wire::BitReader& in) {
    ResumeToken token{ClientId{static_cast<std::uint32_t>(in.get(32))}};
    for (std::uint32_t& word : token.secret) {
        word = static_cast<std::uint32_t>(in.get(32));
    }
    return token;
}

struct ControlWriter {
    wire::BitWriter out;
    std::size_t max_bytes = 0;

    void operator()(const Join& join) {
        out.put(join_magic, 32);
        out.put(join.version, 16);
        wire::put_wide(out, join.schema_hash, 64);
        wire::put_wide(out, join.signature, 64);
        out.flag(join.token.has_value());
        if (join.token) {
            put(out, *join.token);
            out.flag(join.resume_only);
        }
        wire::put_blob(out, join.ticket);
    }

    void operator()(const Wait& /*wait*/) {}

    void operator()(const Welcome& welcome) {
        wire::put_wide(out, welcome.schema_hash, 64);
        put(out, welcome.token);
        out.flag(welcome.resumed);
        wire::put_wide(out, static_cast<std::uint64_t>(welcome.cadence.start), 64);
        wire::put_count(out, welcome.cadence.ticks_per_snapshot - 1);
        out.flag(welcome.cadence.window == 64);
        wire::put_sized(out, to_number(welcome.cadence.first_id));
        out.put(welcome.max_message_bytes, 32);
        out.put(welcome.max_queued_bytes, 32);
        out.put(welcome.max_datagrams_per_second, 32);
        out.put(welcome.max_messages_per_second, 32);
        out.put(welcome.max_rewind_ticks, 16);
        wire::put_wide(out, welcome.signature, 64);
    }

    void operator()(const SchemaPiece& piece) {
        wire::put_wide(out, piece.signature, 64);
        out.flag(piece.may_adapt);
        for (const std::uint32_t number : {piece.total_bytes, piece.piece_bytes, piece.index}) {
            out.put(number, 32);
        }
        wire::put_blob(out, piece.bytes);
    }

    void operator()(const SchemaRequest& request) {
        out.put(request.first, 32);
        out.put(request.wanted, 32);
    }

    void operator()(const Farewell& farewell) {
        out.put(static_cast<std::uint8_t>(farewell.reason.cause), 8);
        wire::put_blob(out, wire::bytes_of(wire::clip(farewell.reason.message, max_bytes - 8)));
    }
};

Join get_join(wire::BitReader& in) {
    if (in.get(32) != join_magic) {
        in.fail();
    }
    Join join{.version = in.get(16)};
    if (join.version != protocol_version) {
        in.skip(in.remaining());
        return join;
    }
    join.schema_hash = wire::get_wide(in, 64);
    join.signature = wire::get_wide(in, 64);
    join.token = in.flag() ? std::optional{get_token(in)} : std::nullopt;
    join.resume_only = join.token && in.flag();
    join.ticket = wire::get_blob<std::vector<std::byte>>(in);
    return join;
}

Welcome get_welcome(wire::BitReader& in) {
    Welcome welcome{wire::get_wide(in, 64), get_token(in), in.flag()};
    const auto start = static_cast<std::int64_t>(wire::get_wide(in, 64));
    welcome.cadence = {Tick{start}, wire::get_count(in, 999) + 1, in.flag() ? 64U : 32U,
                       NetId{wire::get_sized<std::uint64_t>(in)}};
    welcome.max_message_bytes = static_cast<std::uint32_t>(in.get(32));
    welcome.max_queued_bytes = static_cast<std::uint32_t>(in.get(32));
    welcome.max_datagrams_per_second = static_cast<std::uint32_t>(in.get(32));
    welcome.max_messages_per_second = static_cast<std::uint32_t>(in.get(32));
    welcome.max_rewind_ticks = static_cast<std::uint16_t>(in.get(16));
    welcome.signature = wire::get_wide(in, 64);
    if (start < 0 || start > max_start_tick || welcome.token.client == ClientId::none ||
        welcome.max_datagrams_per_second == 0 || welcome.max_messages_per_second == 0) {
        in.fail();
    }
    return welcome;
}

SchemaPiece get_piece(wire::BitReader& in) {
    const auto word = [&] { return static_cast<std::uint32_t>(in.get(32)); };
    SchemaPiece piece{wire::get_wide(in, 64),
                      in.flag(),
                      word(),
                      word(),
                      word(),
                      wire::get_blob<std::vector<std::byte>>(in)};
    const std::uint64_t start = std::uint64_t{piece.index} * piece.piece_bytes;
    if (piece.piece_bytes < SchemaPiece::min_piece_bytes || start >= piece.total_bytes ||
        piece.bytes.size() !=
            std::min<std::uint64_t>(piece.piece_bytes, piece.total_bytes - start)) {
        in.fail();
    }
    return piece;
}

} // namespace

bool ResumeToken::matches(const ResumeToken& other) const {
    auto differences = to_number(client) ^ to_number(other.client);
    for (std::size_t word = 0; word < secret.size(); ++word) {
        differences |= secret[word] ^ other.secret[word];
    }
    return differences == 0;
}

std::size_t send_control(Transport& transport, PeerId peer, const Control& control) {
    ControlWriter writer{.max_bytes = transport.max_datagram()};
    writer.out.put(control.index() << 1U | 1U, 8);
    std::visit(writer, control);
    transport.send(peer, writer.out.bytes());
    return writer.out.bytes().size();
}

void send_farewell(Transport& transport, PeerId peer, const Error& reason) {
    for (int copy = 0; copy < farewell_copies; ++copy) {
        send_control(transport, peer, Farewell{reason});
    }
}

std::optional<Control> read_control(Bytes datagram) {
    if (!connection::is_control(datagram)) {
        return std::nullopt;
    }
    wire::BitReader in{datagram};
    Control control;
    switch (in.get(8) >> 1U) {
    case 0:
        control = get_join(in);
        break;
    case 1:
        control = Wait{};
        break;
    case 2:
        control = get_welcome(in);
        break;
    case 3:
        control = Farewell{{static_cast<Cause>(in.get(8)), wire::get_blob<std::string>(in)}};
        break;
    case 4:
        control = get_piece(in);
        break;
    case 5:
        control = SchemaRequest{static_cast<std::uint32_t>(in.get(32)),
                                static_cast<std::uint32_t>(in.get(32))};
        break;
    default:
        in.fail();
    }
    return in.finished() ? std::optional{std::move(control)} : std::nullopt;
}

} // namespace entangle::protocol
