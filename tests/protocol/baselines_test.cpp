#include "protocol/baselines.hpp"

#include "protocol/record_list.hpp"

#include <gtest/gtest.h>

#include <random>

namespace entangle::protocol {
namespace {

wire::Ages ages_of(std::initializer_list<SnapshotNumber> snapshots, SnapshotNumber now,
                   SnapshotNumber floor = 0) {
    AckedSnapshots acked;
    for (const SnapshotNumber snapshot : snapshots) {
        acked = acked.with(snapshot);
    }
    return choose_baselines(acked, {now, floor, 32});
}

TEST(Baselines, AreFurtherApartOnALongerLink) {
    EXPECT_EQ(ages_of({2, 3, 4, 5, 6, 7, 8, 9}, 10), (wire::Ages{1, 2, 6}));
    EXPECT_EQ(ages_of({2, 3, 4, 5, 6, 7, 8, 9}, 13), (wire::Ages{4, 6, 10}));
}

TEST(Baselines, PassOverALostSnapshot) {
    EXPECT_EQ(ages_of({1, 2, 3, 4, 5, 6, 8, 9}, 13), (wire::Ages{4, 7, 11}));
}

TEST(Baselines, OfAYoungEntityRepeat) {
    EXPECT_EQ(ages_of({9}, 13), (wire::Ages{4, 4, 4}));
    EXPECT_EQ(ages_of({8, 9}, 13), (wire::Ages{4, 5, 5}));
    EXPECT_EQ(ages_of({2, 3, 4, 5, 6, 7, 8, 9}, 13, 5), (wire::Ages{4, 6, 6}));
}

TEST(Baselines, StayInTheWindowButForTheFirst) {
    EXPECT_EQ(ages_of({2, 3, 4, 5, 6, 7, 8, 9}, 39), (wire::Ages{30, 31, 31}));
    EXPECT_EQ(ages_of({2, 3, 4, 5, 6, 7, 8, 9}, 900), (wire::Ages{891, 891, 891}));
}

TEST(Baselines, AreTheUsualOnesWheneverThoseAreInRange) {
    std::mt19937 random{2};
    int in_range = 0;
    for (std::uint32_t round = 0; round < 5000; ++round) {
        std::uint32_t bits = ~0U;
        for (std::uint32_t thinning = 0; thinning <= round % 3; ++thinning) {
            bits &= static_cast<std::uint32_t>(random());
        }
        const AckedSnapshots acked{100, bits | 1U};
        const SnapshotNumber now = 101 + round % 20;
        if (const wire::Ages usual = usual_baselines(acked, now); usual[2] < 32) {
            ASSERT_EQ(choose_baselines(acked, {now, 0, 32}), usual);
            ++in_range;
        }
    }
    EXPECT_GT(in_range, 1000);
}

TEST(Baselines, NeverDependOnWhatWasOnceIrrelevant) {
    std::mt19937 random{1};
    const auto below = [&](std::uint32_t count) {
        return static_cast<std::uint32_t>(random() % count);
    };
    for (int round = 0; round < 5000; ++round) {
        const auto bits = static_cast<std::uint32_t>(random());
        AckedSnapshots whole{
            100, (round % 2 == 0 ? bits : bits & static_cast<std::uint32_t>(random())) | 1U};
        AckedSnapshots other{100, whole.bits ^ ~relevant_bits(whole)};
        for (int step = 0; step < 4; ++step) {
            const BaselineRange range{whole.newest + 1 + below(20), below(101), 32U << below(2)};
            const wire::Ages ages = choose_baselines(whole, range);
            ASSERT_EQ(choose_baselines(other, range), ages);
            ASSERT_LT(std::popcount(whole.bits & wire::low_bits(ages[2] - ages[0])),
                      int{max_baseline_rows});
            whole = whole.with(whole.newest + 1 + below(3));
            other = other.with(whole.newest);
        }
    }
}

TEST(RecordList, EveryOpComesBackInEveryKindOfList) {
    for (unsigned kind = 0; kind < 4; ++kind) {
        const Addressing addressing{kind % 2 == 1, 2, kind > 1};
        // Each record is its op and a 1. The last is a delta that starts like the escape.
        std::vector<std::pair<SlotIndex, Op>> records;
        wire::BitWriter out;
        for (SlotIndex index = 0, next = 0; index <= static_cast<SlotIndex>(Op::skip); ++index) {
            const bool is_last = index == static_cast<SlotIndex>(Op::skip);
            const auto [slot, op] = records.emplace_back(
                is_last ? 1 : index * index * 5, is_last ? Op::delta : static_cast<Op>(index));
            addressing.put_address(out, std::exchange(next, slot + 1), slot);
            wire::WordWriter full;
            put_op(full, op);
            full.put(is_last ? 0b1000 : 1, is_last ? 4 : 1);
            const int zeros = addressing.terse ? zeros_to_terse_form(full.bits) : 0;
            out.put(full.bits << (zeros + 1) >> 1U, full.size + static_cast<unsigned>(zeros));
        }
        addressing.put_end(out);

        wire::BitReader in{out.bytes()};
        std::vector<std::pair<SlotIndex, Op>> read;
        get_records(in, addressing, [&](SlotIndex slot, Op op) {
            read.emplace_back(slot, op);
            return read.size() < records.size() ? in.flag() : in.get(4) == 0b1000;
        });
        EXPECT_EQ(read, records) << kind;
        EXPECT_TRUE(in.finished());
    }
}

} // namespace
} // namespace entangle::protocol
