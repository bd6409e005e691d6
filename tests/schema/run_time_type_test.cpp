#include "world/column.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

using Block = std::array<std::uint8_t, 8>;

/// One of many types that share a C++ type, and differ in their storage and their default.
struct RunTimeType : detail::ValueAccess, detail::StorageAccess {
    RunTimeType(entt::id_type name, std::uint8_t initial)
        : ValueAccess{detail::value_access<Block>},
          StorageAccess{detail::storage_access<Block>},
          fill{initial} {
        type = name;
        do_make_array = [](const ValueAccess& context, std::size_t count) {
            std::shared_ptr<void> array = detail::value_access<Block>.make_array(count);
            std::memset(array.get(), static_cast<const RunTimeType&>(context).fill,
                        count * context.size);
            return array;
        };
        do_storage = [](const StorageAccess& context,
                        entt::registry& registry) -> entt::sparse_set& {
            return registry.storage<Block>(static_cast<const RunTimeType&>(context).type);
        };
    }

    std::uint8_t fill;
};

TEST(ErasedOperations, ServeTypesThatAreDescribedAtRunTime) {
    entt::registry registry;
    const entt::entity entity = registry.create();
    for (const RunTimeType& described : {RunTimeType{1, 10}, RunTimeType{2, 20}}) {
        const schema::Type type{.value = &described, .storage = &described};
        world::Column{registry, type}.set(entity, world::Objects{type}[0]);
    }
    EXPECT_EQ(registry.storage<Block>(1).get(entity).back(), 10);
    EXPECT_EQ(registry.storage<Block>(2).get(entity).back(), 20);
}

} // namespace
} // namespace entangle::test
