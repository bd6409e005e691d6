// The part of the inspector that differs on Windows, where the rest of it is not built.

#include "addons/inspector/http/port.hpp"

#include <gtest/gtest.h>

namespace entangle::inspector {
namespace {

TEST(InspectorPort, ThatIsTakenIsNamedAsSuch) {
#ifdef _WIN32
    WSADATA unused;
    ASSERT_EQ(WSAStartup(MAKEWORD(2, 2), &unused), 0);
    int size = sizeof(sockaddr_in);
#else
    socklen_t size = sizeof(sockaddr_in);
#endif
    const NativeSocket holder = socket(AF_INET, SOCK_STREAM, 0);
    claim_port(holder);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* any = reinterpret_cast<sockaddr*>(&address);
    ASSERT_TRUE(bind(holder, any, size) == 0 && listen(holder, 1) == 0 &&
                getsockname(holder, any, &size) == 0);
    EXPECT_EQ(why_not_listening(ntohs(address.sin_port), "taken").cause, Cause::address_in_use);
#ifdef _WIN32
    closesocket(holder);
#else
    close(holder);
#endif
    EXPECT_EQ(why_not_listening(ntohs(address.sin_port), "free").cause, Cause::io_failure);
}

} // namespace
} // namespace entangle::inspector
