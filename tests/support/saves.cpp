#include "support/saves.hpp"

#include "schema/value/codec.hpp"
#include "wire/codes.hpp"

namespace entangle::test {

Buffer save_of(Server& server) {
    return must(server.save()).encode().bytes;
}

Buffer save_of(Server& server, entt::entity entity) {
    return must(server.save(std::array{entity})).encode().bytes;
}

Buffer resealed(Buffer save) {
    const std::size_t body = save.size() - sizeof(std::uint64_t);
    const std::uint64_t checksum = wire::fingerprint(Bytes{save}.first(body));
    std::memcpy(&save[body], &checksum, sizeof checksum);
    return save;
}

Buffer crate_in_version_1(std::uint64_t id, std::uint64_t named, int health) {
    const Schema schema = game_schema();
    const schema::Catalog& catalog = detail::catalog_of(schema);
    const schema::Archetype& crate = *catalog.find(Kind::crate);
    wire::BitWriter out;
    out.append(wire::bytes_of({"ENTX\1\0", 6}));
    wire::put_wide(out, catalog.hash, 64);
    wire::put_count(out, 1);
    schema::put_ref(out, {NetId{id}, Epoch::first});
    wire::put_count(out, crate.index);
    // It has no leader and no rules.
    schema::put_ref(out, {});
    out.put(0, 5);
    const auto add = [&](const schema::Type& type, const auto& component) {
        schema::Value value;
        schema::Codec{schema::Fidelity::full}.encode(
            type.root, &component, value, [&](entt::entity) {
                return named != 0 ? NetRef{NetId{named}, Epoch::first} : NetRef{};
            });
        put_value(out, value);
    };
    for (const schema::Listing& listing : crate.listings) {
        const schema::Type& type = catalog.components[listing.component];
        out.flag(type.name == "Health" || type.name == "Target");
        if (type.name == "Health") {
            add(type, Health{health});
        } else if (type.name == "Target") {
            add(type, Target{entt::entity{}});
        }
    }
    out.pad_to_byte();
    wire::put_wide(out, wire::fingerprint(out.bytes()), 64);
    return {out.bytes().begin(), out.bytes().end()};
}

std::vector<std::string> tally(const std::vector<Loss>& losses) {
    std::vector<std::string> lines(losses.size());
    std::ranges::transform(losses, lines.begin(), [](const Loss& loss) {
        return loss.name + " x" + std::to_string(loss.count);
    });
    return lines;
}

ServerSettings tolerant() {
    return {.allows_schema = [](std::uint64_t) { return true; }};
}

} // namespace entangle::test
