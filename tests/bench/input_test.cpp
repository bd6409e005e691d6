#include "input/link_trace.hpp"
#include "input/motion_trace.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace bench {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

MotionTrace motion_of(const std::string& text) {
    std::istringstream in{text};
    return read_motion_trace(in, "walk.csv");
}

LinkTrace link_of(const std::string& text) {
    std::istringstream in{text};
    return {in, "link.csv"};
}

template <typename Reader>
void expect_refusal(Reader read, const std::string& text, const std::string& reason) {
    EXPECT_THAT([&] { read(text); }, ThrowsMessage<std::runtime_error>(HasSubstr(reason))) << text;
}

TEST(MotionTrace, GroupsRowsByTickAndKeepsEmptyTicks) {
    const MotionTrace trace =
        motion_of("tick,id,x,y,z,yaw\n5,2,0,0,0,0\n5,1,0,0,0,0\n7,2,1,2,3,0.5\n");
    ASSERT_EQ(trace.size(), 3U);
    EXPECT_EQ(trace[0].size(), 2U);
    EXPECT_TRUE(trace[1].empty());
    ASSERT_EQ(trace[2].size(), 1U);
    EXPECT_EQ(trace[2][0].id, 2);
}

TEST(MotionTrace, ReadsTheSameHoweverTheFileWasSaved) {
    for (const char* text : {
             "tick,id,x,y,z,yaw\n0,7,1.5,-2,3,0.25",
             "tick,id,x,y,z,yaw\r\n0,7,1.5,-2,3,0.25\r\n",
             "# Walk\rtick,id,x,y,z,yaw\r0,7,1.5,-2,3,0.25\r",
             "\xEF\xBB\xBFtick,id,x,y,z,yaw\n0,7,1.5,-2,3,0.25\n",
             "\ntick,id,x,y,z,yaw\n\n0,7,1.5,-2,3,0.25\n  \n,,,,,\n",
             "Tick, ID, X, Y, Z, Yaw\n 0 , 7 , +1.5 , -2 , 3e0 , .25 \n",
             "\"tick\",\"id\",\"x\",\"y\",\"z\",\"yaw\"\n\"0\",\"7\",\"1.5\",-2,3,0.25\n",
             "tick;id;x;y;z;yaw\n0;7;1.5;-2;3;0.25;\n",
             "tick\tid\tx\ty\tz\tyaw\n0.0\t7\t1.5\t-2\t3\t0.25\n",
             "note,yaw,z,y,x,id,tick\n\"a, b\",0.25,3,-2,1.5,7,0\n",
         }) {
        SCOPED_TRACE(text);
        const MotionTrace trace = motion_of(text);
        ASSERT_EQ(trace.size(), 1U);
        ASSERT_EQ(trace[0].size(), 1U);
        EXPECT_EQ(trace[0][0].id, 7);
        EXPECT_TRUE(trace[0][0].position == glm::vec3(1.5, -2, 3));
        EXPECT_EQ(trace[0][0].yaw, 0.25F);
    }
}

TEST(MotionTrace, RefusesABadRowWithItsLine) {
    const std::string start = "tick,id,x,y,z,yaw\r\n\r\n3,1,0,0,0,0\n";
    const auto expect = [&](const std::string& row, const std::string& reason) {
        expect_refusal(motion_of, start + row, "walk.csv, line 4: " + reason);
    };
    expect("3,2,0,0,0", "the row has 5 cells");
    expect("3,2,0,5,0,0,0", "the row has 7 cells");
    expect("3,2,1m,0,0,0", "x must be a number");
    expect("3,2,0,nan,0,0", "y must be a number");
    expect("3,2,0,0,1e30,0", "z must be a number");
    expect("3,2,0,0,,0", "z must be a number");
    expect("3,2.5,0,0,0,0", "id must be a whole number");
    expect("3,1,0,0,0,0", "id 1 appears twice");
    expect("2,1,0,0,0,0", "tick 2 follows tick 3");
    expect("99999999999,1,0,0,0,0", "tick 99999999999 makes the trace over");
}

TEST(MotionTrace, RefusesAFileWithoutHeaderOrRows) {
    expect_refusal(motion_of, "", "line 1: the file is empty");
    expect_refusal(motion_of, "0,1,0,0,0,0\n", "line 1: the header needs one column \"tick\"");
    expect_refusal(motion_of, "tick,id,x,y,z,x,yaw\n", "the header needs one column \"x\"");
    expect_refusal(motion_of, "tick,id,x,y,z,yaw\n", "no row follows the header");
}

TEST(MotionTrace, EscapesTheTextThatItQuotes) {
    expect_refusal(motion_of, "tick,id,x,y,z,yaw\n0,1,\x1b[2J,0,0,0\n", R"(not "\x1b[2J")");
}

TEST(LinkTrace, GivesTheDelayOfTheLatestProbeAndRepeats) {
    const LinkTrace link = link_of("t_ms,delay_ms,lost\r\n500,20.5,0\r\n550,,1\r\n600,7,0\r\n");
    EXPECT_EQ(link.delay_at(0ms), 20'500us);
    EXPECT_EQ(link.delay_at(49ms), 20'500us);
    EXPECT_EQ(link.delay_at(50ms), std::nullopt);
    EXPECT_EQ(link.delay_at(149ms), 7ms);
    EXPECT_EQ(link.delay_at(150ms), 20'500us);
}

TEST(LinkTrace, HoldsASingleProbeForEver) {
    EXPECT_EQ(link_of("t_ms,delay_ms,lost\n0,30,0\n").delay_at(1h), 30ms);
}

TEST(LinkTrace, RefusesABadRowWithItsLine) {
    const auto expect = [](const std::string& row, const std::string& reason) {
        expect_refusal(link_of, "t_ms,delay_ms,lost\n10,5,0\n" + row,
                       "link.csv, line 3: " + reason);
    };
    expect("9,5,0", "t_ms goes back");
    expect("20,,0", "delay_ms must be a number");
    expect("20,-1,0", "delay_ms must be a number");
    expect("20,5,1", "delay_ms must be empty");
    expect("20,5,2", "lost must be a number from 0 to 1");
}

} // namespace
} // namespace bench
