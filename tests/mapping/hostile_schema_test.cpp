// Schemas that are small to send, and are meant to be costly to use.

#include "client/session/schema_fetcher.hpp"
#include "migration/archive/format.hpp"
#include "schema/stored/stored_schema.hpp"
#include "support/saves.hpp"
#include "support/stash.hpp"

#ifdef __linux__
#include <sys/resource.h>

#include <fstream>
#endif

namespace entangle::test {
namespace {

using schema::Node;

constexpr std::size_t vast = 0xFFFF'FFFF;
constexpr std::size_t millions = (1U << 21U) - 1;

/// Runs the checks in a process that may take only 20 s and 512 MiB more, where that can be set.
void with_caps(const std::function<void()>& checks) {
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    const auto run = [&] {
        rlim_t pages = 0;
        std::ifstream{"/proc/self/statm"} >> pages;
        const rlim_t bytes = pages * static_cast<rlim_t>(getpagesize()) + (rlim_t{512} << 20U);
        const rlimit memory{bytes, bytes};
        const rlimit time{20, 20};
        const bool is_capped =
            setrlimit(RLIMIT_AS, &memory) == 0 && setrlimit(RLIMIT_CPU, &time) == 0;
        checks();
        _exit(is_capped ? 0 : 1);
    };
    ASSERT_EXIT(run(), ::testing::ExitedWithCode(0), "");
#endif
    checks();
}

Node node_of(Node::Kind kind, std::string path, std::size_t count = 0,
             std::vector<Node> children = {}) {
    Node node;
    node.kind = kind;
    node.path = std::move(path);
    node.count = count;
    node.children = std::move(children);
    return node;
}

/// `levels` containers, one inside the other, of a struct with no members or of a reference.
Node nest(Node::Kind kind, std::size_t count, int levels, Node::Kind core = Node::Kind::group) {
    Node node = node_of(core, "Stash.wares");
    for (; levels > 0; --levels) {
        Node outer = node_of(kind, "Stash.wares", count);
        outer.children.push_back(std::move(node));
        node = std::move(outer);
    }
    return node;
}

std::vector<Node> many(Node::Kind kind, const std::string& path, std::size_t count) {
    std::vector<Node> nodes;
    nodes.reserve(count);
    while (nodes.size() < count) {
        nodes.push_back(node_of(kind, path + std::to_string(nodes.size())));
    }
    return nodes;
}

/// The game's schema, with other members in its `Stash`.
struct Forgery {
    explicit Forgery(std::vector<Node> members) { stash().root.children = std::move(members); }

    [[nodiscard]] schema::Type& stash() const {
        return *std::ranges::find(catalog->components, "Stash", &schema::Type::name);
    }

    /// Of depots whose stash has these bits.
    [[nodiscard]] Buffer save(std::uint32_t depots, const schema::Value& value) const {
        migration::Archive archive{catalog};
        archive.components.push_back({&stash()});
        for (std::uint32_t holder = 0; holder < depots; ++holder) {
            archive.entities.push_back(
                {{NetId{holder + 1}, Epoch::first}, {{}, catalog->find(depot)}});
            archive.components[0].add(holder, value);
        }
        return migration::write_archive(archive);
    }

    [[nodiscard]] Result<Loaded> load(std::uint32_t depots = 1, const schema::Value& value = {},
                                      const LoadSettings& settings = {}) const {
        return Match{{.on_warning = {}}, own}.server.load(save(depots, value), settings);
    }

    /// What a client makes of it as its server's.
    [[nodiscard]] Result<bool> fetch() const {
        protocol::SchemaPiece piece{.signature = 1, .may_adapt = true};
        put_schema(piece.bytes, schema::Excerpt::sent(*catalog));
        piece.total_bytes = piece.piece_bytes = static_cast<std::uint32_t>(piece.bytes.size());
        const ClientLimits limits;
        return client::SchemaFetcher{own, limits}.take(piece);
    }

    Schema own = stash_schema();
    std::shared_ptr<schema::Catalog> catalog =
        std::make_shared<schema::Catalog>(detail::catalog_of(own));
};

TEST(HostileSchemas, ThoseThatWouldTakeTooLongOrTooMuchAreRefused) {
    with_caps([] {
        using enum Node::Kind;
        for (const std::vector<Node>& members :
             {std::vector{nest(array, vast, 3, reference)},
              std::vector{nest(array, 16, 12, reference)}, std::vector{nest(optional, 1, 200)},
              many(group, "Stash.", 20'000)}) {
            const Forgery forgery{members};
            const Result<Loaded> loaded = forgery.load();
            ASSERT_FALSE(loaded);
            EXPECT_THAT(loaded.error().message, HasSubstr("limit"));
            EXPECT_FALSE(forgery.fetch());
        }
    });
}

TEST(HostileSchemas, MillionsOfElementsThatTakeNoBitsAreCutToTheGamesBound) {
    with_caps([] {
        const Forgery forgery{{nest(Node::Kind::list, millions, 1)}};
        schema::Value full;
        full.bits.put(millions, 21);
        const Result<Loaded> loaded = forgery.load(200, full);
        ASSERT_TRUE(loaded) << loaded.error().message;
        EXPECT_THAT(tally(loaded->losses), ElementsAre("Stash.wares x200"));
        EXPECT_TRUE(forgery.fetch());
    });
}

TEST(HostileSchemas, ASmallSaveCannotGrowPastTheLimitAsItLoads) {
    with_caps([] {
        const Forgery forgery{{nest(Node::Kind::list, millions, 1)}};
        schema::Value full;
        full.bits.put(millions, 21);
        EXPECT_TRUE(fails(forgery.load(100'000, full, {.max_bytes = 4'000'000}),
                          Cause::limit_exceeded, "components need more"));
    });
}

TEST(HostileSchemas, ThousandsOfFieldsOrAlternativesAreMatchedQuickly) {
    with_caps([] {
        std::vector members = many(Node::Kind::reference, "Stash.", 15'000);
        members.push_back(node_of(Node::Kind::variant, "Stash.order", 15'000,
                                  many(Node::Kind::reference, "Stash.order", 15'000)));
        const Forgery forgery{members};
        EXPECT_TRUE(forgery.load(0));
        EXPECT_TRUE(forgery.fetch());
    });
}

} // namespace
} // namespace entangle::test
