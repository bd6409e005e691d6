#include <entangle/kit.hpp>

#include <gtest/gtest.h>

namespace entangle::kit {
namespace {

// Recordings and exports of games that use the kit open only while this holds.
TEST(KitSchema, HashIsPinned) {
    SchemaBuilder types;
    static_cast<void>(register_types(types));
    EXPECT_EQ(types.build()->hash(), 5'085'075'354'999'213'565U);
}

} // namespace
} // namespace entangle::kit
