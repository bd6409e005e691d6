#include "support/match.hpp"

namespace entangle::test {
namespace {

template <std::size_t>
struct Bit {};

constexpr auto each_bit = std::make_index_sequence<17>{};

template <std::size_t... Places>
Schema with_bits(std::index_sequence<Places...> /*places*/) {
    return schema_of([](SchemaBuilder& types) {
        (types.component<Bit<Places>>(Places + 1, "Bit" + std::to_string(Places)), ...);
    });
}

template <std::size_t... Places>
void mark_with(entt::handle entity, std::size_t number, std::index_sequence<Places...> /*places*/) {
    (((number >> Places & 1U) != 0 ? void(entity.emplace<Bit<Places>>()) : void()), ...);
    entity.emplace<Replicated>();
}

TEST(Combinations, OfComponentsBeyondTheLimitDisconnectByName) {
    Match match{{}, with_bits(each_bit), 16'000};
    const Guest& guest = match.join();
    for (std::size_t number = 0; number < 70'000; ++number) {
        mark_with({match.registry, match.registry.create()}, number, each_bit);
    }
    ASSERT_TRUE(
        match.run_until([&] { return guest.client.state() == ClientState::disconnected; }, 400));
    EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "65,536 combinations of components"));
}

} // namespace
} // namespace entangle::test
