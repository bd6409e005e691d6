#include "addons/recording/support.hpp"

#include "client/client_host.hpp"

#include <fstream>

namespace entangle::test {
namespace {

/// `load` fills in the entity's component, if it has one.
using Load = std::function<bool(entt::entity, const schema::Type&, std::byte*)>;

Picture paint(const World& world, bool with_once, const Load& load) {
    const schema::Catalog& catalog = detail::entities_of(world).catalog();
    Picture picture;
    for (const auto [entity, identity] : world.registry().view<const Identity>().each()) {
        if (!world.ref(entity) || world::is_local(identity.ref)) {
            continue;
        }
        const schema::Archetype& archetype = *catalog.find(identity.archetype);
        const auto* owner = world.registry().try_get<Owner>(entity);
        std::ostringstream text;
        text << archetype.name << (world.registry().all_of<OutOfView>(entity) ? " frozen" : "")
             << " of " << static_cast<std::uint32_t>(owner != nullptr ? owner->client : ClientId{});
        for (const schema::Listing& listing : archetype.listings) {
            const schema::Type& type = catalog.components[listing.component];
            const world::Objects object{type};
            if (!load(entity, type, object[0])) {
                continue;
            }
            text << ", " << type.name;
            if (with_once || !listing.once) {
                schema::Value value;
                schema::Codec{schema::Fidelity::full}.encode(
                    type.root, object[0], value, [&](entt::entity to) { return world.ref(to); });
                wire::BitWriter bits;
                schema::put_value(bits, value);
                text << " " << wire::fingerprint(bits.bytes());
            }
        }
        picture[identity.ref] = text.str();
    }
    return picture;
}

} // namespace

ScratchFile::ScratchFile() {
    std::string folder = std::filesystem::temp_directory_path() / "entangle-XXXXXX";
    path = std::filesystem::path{mkdtemp(folder.data())} / "match";
}

std::string ScratchFile::read() const {
    std::ifstream file{path, std::ios::binary};
    return (std::ostringstream{} << file.rdbuf()).str();
}

void ScratchFile::write(std::string_view bytes) const {
    remove(path);
    std::ofstream{path, std::ios::binary} << bytes;
}

Picture picture_of(const Server& server) {
    return paint(server, false, [&](entt::entity entity, const schema::Type& type, std::byte* out) {
        const world::Column column{server.registry(), type};
        if (const std::byte* object = column.find(entity)) {
            schema::Codec codec;
            schema::Value value;
            codec.encode(type.root, object, value, [&](entt::entity to) { return server.ref(to); });
            codec.decode(type.root, value, out, [&](NetRef ref) { return server.resolve(ref); });
        }
        return column.has(entity);
    });
}

Picture picture_of(const Client& client, bool with_once) {
    return paint(client, with_once,
                 [&](entt::entity entity, const schema::Type& type, std::byte* out) {
                     return detail::host_of(client).replica.read(entity, type.value->type, out);
                 });
}

PlaybackClient::PlaybackClient(const std::filesystem::path& file, const Schema& schema)
    : PlaybackClient{must(Playback::open(file, schema)), schema} {}

PlaybackClient::PlaybackClient(std::unique_ptr<Playback> opened, const Schema& schema)
    : playback{std::move(opened)}, client{registry, schema, *playback} {}

void PlaybackClient::run(int ticks) {
    for (; ticks > 0; --ticks) {
        const Time time = playback->clock(now += tick_length);
        client.update(time, play);
        client.present(time);
        events.record(client.events());
        if (watch) {
            watch();
        }
    }
}

void PlaybackClient::arrive() {
    for (int updates = 0; playback->seeking(); ++updates) {
        if (updates == 30) {
            throw std::logic_error{"the seek does not end: " + client.disconnect_reason().message};
        }
        run();
    }
}

void PlaybackClient::seek(Tick tick) {
    playback->seek(tick);
    arrive();
}

void PlaybackClient::run_to_end() {
    arrive();
    run(static_cast<int>(playback->last_tick() - playback->tick()) + 10);
}

std::optional<float> PlaybackClient::shown_x(NetRef ref) const {
    const auto* shown = registry.try_get<Presented<Position>>(client.resolve(ref));
    return shown != nullptr ? std::optional{shown->value.value.x} : std::nullopt;
}

void describe_everything(SchemaBuilder& types) {
    types.structure<Blob>("Blob").serializer(
        3, 4,
        [](const Blob& blob, std::vector<std::byte>& out) {
            std::ranges::copy(wire::bytes_of(blob.bytes), std::back_inserter(out));
        },
        [](Blob& blob, Bytes in) {
            blob.bytes.assign(reinterpret_cast<const char*>(in.data()), in.size());
            return true;
        });
    types.structure<Nothing>("Nothing");
    types.structure<Item>("Item")
        .field("count", &Item::count)
        .field("name", &Item::name, max_length(8))
        .field("maker", &Item::maker);
    types.component<Everything>(100, "Everything")
        .field("flag", &Everything::flag)
        .field("small", &Everything::small, range(-5, 5))
        .field("wide", &Everything::wide)
        .field("real", &Everything::real)
        .field("precise", &Everything::precise)
        .field("text", &Everything::text, max_length(64))
        .field("place", &Everything::place, precision(0.01F))
        .field("heading", &Everything::heading, angle(8))
        .field("turn", &Everything::turn, rotation(6))
        .field("nothing", &Everything::nothing)
        .field("maybe", &Everything::maybe)
        .field("hands", &Everything::hands)
        .field("switches", &Everything::switches)
        .field("bag", &Everything::bag, max_size(3))
        .field("blob", &Everything::blob);
    types.message<Item>(100, "Gift").field("name", &Item::name, max_length(8)).on_timeline();
    types.archetype(100, "Hoard").updates<Everything>();
}

Everything sample(int number, entt::entity maker) {
    const auto size = static_cast<std::size_t>(number);
    const auto real = static_cast<float>(number);
    const Item item{static_cast<std::uint8_t>(number), std::string(size % 3, 'i'), maker};
    Everything value{.flag = number % 2 == 1,
                     .small = static_cast<std::int8_t>(number % 11 - 5),
                     .wide = -5'000'000'000 * number,
                     .real = real / 4,
                     .precise = number / 3.0,
                     .text = "text " + std::to_string(number),
                     .place = {real, -0.25F * real},
                     .heading = real,
                     .turn = {0.6F,
                              {0.6F - 0.001F * static_cast<float>(number % 7),
                               0.02F * static_cast<float>(number % 23), 0.1F}},
                     .maybe = number % 2 == 1 ? std::optional{-number} : std::nullopt,
                     .hands = {Item{}, item},
                     .bag = std::vector<Item>(size % 4, item),
                     .blob = {std::string(size % 5, '\xAB')}};
    value.switches.at(size % 17) = true;
    return value;
}

} // namespace entangle::test
